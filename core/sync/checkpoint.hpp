#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/metrics/metrics.hpp"
#include "core/sync/protocol.hpp"

// What checkpoints hold. Data positions and random streams are left out, since both are functions
// of the seed and the step.

namespace covey {

struct node_score {
  std::string node;
  std::uint64_t samples = 0;
  double accuracy = 0;
  double loss = 0;
  std::uint64_t steps = 0;  ///< That a script has taken.
  metrics figures;
};

/// A committed model, and what the run had spent when it was committed.
struct committed_model {
  std::uint64_t syncs = 0;
  std::uint64_t step = 0;
  double theta = 0;
  std::uint32_t lag = 0;
  double residue_norm = 0;
  seconds elapsed{};
  std::uint64_t monitor_bytes = 0;
  std::uint64_t wire_bytes = 0;
  payload traffic;
  std::shared_ptr<const std::vector<float>> model;  ///< Null until it is fetched from the shards.
  double accuracy = 0;
  double loss = 0;
  std::vector<class_score> by_class;
  std::vector<node_score> by_node;  ///< Empty where the coordinator scored it.
  std::vector<float> statistics;
  std::uint64_t file_bytes = 0;  ///< Of the model's file, summed over the workers that got it.
  metrics figures;
};

struct saved_worker {
  std::string name;
  std::uint64_t samples = 0;
  std::optional<std::uint32_t> share;  ///< Of the job's data. Unset where it brought its own.
  bool present = false;
  bool saved = false;  ///< Its own disk has its state under the checkpoint's stamp.
};

/// The coordinator's state at a commit. The shards' arrays are stored beside it.
struct coordinator_checkpoint {
  std::uint64_t stamp = 0;  ///< Random, never zero, and shared with the workers' states.
  committed_model committed;
  bool new_monitor = false;
  std::uint64_t scored_step = 0;           ///< Of the last model that was due for a score.
  std::optional<committed_model> reached;  ///< The model that met the target.
  std::vector<saved_worker> workers;
  std::optional<committed_model> best;  ///< Unset beside `reached`, which then stands for it.
  std::uint64_t scores_since_best = 0;
  double privacy_spending = 0;
};

/// Everything in a worker's state but its arrays.
struct worker_checkpoint {
  std::uint64_t stamp = 0;
  std::uint64_t updates = 0;  ///< Of its optimiser.
};

using state_arrays = std::map<state_part, std::span<float>>;

struct worker_state {
  std::uint64_t updates = 0;
  std::map<state_part, std::vector<float>> arrays;
};

}  // namespace covey
