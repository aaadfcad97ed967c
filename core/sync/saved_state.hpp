#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/sync/coordinator/scorekeeper.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/setup.hpp"

// What checkpoints hold. Data positions and random streams are not among it, since both are
// functions of the seed and the step.

namespace covey {

/// The settings that give a checkpoint's arrays their meaning, by job key.
using job_identity = std::map<std::string, std::string>;

struct saved_worker {
  std::string name;
  std::uint64_t samples = 0;
  std::optional<std::uint32_t> share;  ///< Of the job's data. Unset where it brought its own.
  bool present = false;
  bool saved = false;  ///< Its own disk has its state under the checkpoint's stamp.
};

/// Everything in the coordinator's checkpoint but the shards' arrays.
struct run_checkpoint {
  std::uint64_t run = 0;    ///< Random, and the same in all checkpoints of a run.
  std::uint64_t stamp = 0;  ///< Random, never zero, and shared with the workers' states.
  job_identity identity;
  committed_model committed;  ///< Without its model.
  bool new_monitor = false;
  std::uint64_t scored_step = 0;           ///< Of the last model that was due for a score.
  std::optional<committed_model> reached;  ///< The model that met the target.
  std::vector<saved_worker> workers;
  data_terms terms;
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
