#pragma once

#include <functional>
#include <future>
#include <optional>
#include <string>
#include <vector>

#include "actors/inspection/inspection_client.hpp"
#include "actors/net/socket.hpp"
#include "actors/runtime.hpp"
#include "actors/topology.hpp"
#include "core/sync/coordinator/agreement.hpp"
#include "core/sync/coordinator/round_keeper.hpp"
#include "core/sync/coordinator/scorekeeper.hpp"
#include "core/sync/coordinator/time_account.hpp"
#include "core/sync/local_dataset.hpp"
#include "messages/checkpoint_folder.hpp"

// A training run as the program sees it, with no actor type in sight.

namespace covey {

struct checkpoint_settings {
  std::uint64_t every = 1000;  ///< Steps.
  std::filesystem::path folder;
  job_identity identity;
};

struct training_job {
  training_settings settings;
  round_rules rounds;
  stop_rules stop;
  model_spec model;
  std::optional<double> theta_per_parameter;  ///< Where Θ is a preset.
  /// The source is shared by the workers that have none of their own. Without it and without a test
  /// set, the workers score the models.
  data_assignment data;
  bool default_data = false;  ///< The job names no source.
  data_source held;           ///< Whatever of `data` is loaded already, so that it is read once.
  topology cluster;
  checkpoint_settings checkpoints;
  std::optional<stored_checkpoint> resumed;

  /// Whether every worker may yet turn out to bring data, so that the default is never read.
  bool may_forgo_data() const;

  data_assignment own_data_of(const node_spec& node) const;
};

struct membership_change {
  std::string node;
  std::uint64_t step = 0;  ///< Of the last commit.
  seconds elapsed{};
};

struct run_progress {
  std::uint64_t step = 0;
  std::uint64_t total_steps = 0;
  std::uint64_t syncs = 0;
  double variance = 0;
  double theta = 0;
  std::uint64_t wire_bytes = 0;
  seconds elapsed{};
};

/// Called by the coordinator, on one thread at a time. An exception fails the run.
class run_observer {
public:
  virtual ~run_observer() = default;
  /// News for the user that is no failure: who joined, who was turned away.
  virtual void noted(const std::string& text) = 0;
  virtual void agreed(const agreed_model& model) = 0;
  /// `resumed` is null for a run that starts from the start.
  virtual void started(const committed_model* resumed) = 0;
  virtual void joined(const membership_change& change) = 0;
  virtual void left(const membership_change& change, const std::string& reason) = 0;
  virtual void paused(std::uint64_t step, std::uint32_t present, std::uint32_t quorum) = 0;
  virtual void checkpointed(std::uint64_t step) = 0;
  virtual void progressed(const run_progress& progress) = 0;
  /// FDA has ruled on a step.
  virtual void measured(std::uint64_t step, double variance, double theta) = 0;
  virtual void committed(const round_record& round, seconds elapsed) = 0;
  virtual void planned(const std::string& worker, const schedule_change& change) = 0;
  virtual void scored(const committed_model& model) = 0;
};

enum class run_end : std::uint8_t { target, steps, time, interrupt, failure };

/// Zero where the run was too short to tell.
struct pace_figures {
  seconds step{};            ///< The median over workers of their median steps.
  seconds predicted_step{};  ///< Where all wait for the slowest, that worker's; else the median.
  seconds planning_time{};   ///< The most that any worker spent on profiles and plans.
};

struct run_outcome {
  run_end end = run_end::steps;
  std::optional<failure> cause;
  std::optional<committed_model> result;  ///< Missing if the run ended before it had a sound model.
  graph model;  ///< Like `terms`, empty if the run ended before the nodes had agreed on one.
  data_terms terms;
  std::uint64_t wire_bytes = 0;
  pace_figures pace;
  time_split time;
  std::vector<std::string> worker_names;  ///< By rank.
  seconds round_trip{};                   ///< The longest, or zero on one machine.
  /// Who, and why, if that was the cause. The caller may then resume the run with another.
  std::optional<std::pair<membership_change, std::string>> lost_shard;
};

struct training_run {
  std::future<run_outcome> outcome;
  /// Ends the run on its last committed model: as an interrupt, or with a cause as a failure.
  std::function<void(std::optional<failure>)> abort;
  /// A process that was launched for the job has died. That ends a new run which has yet to begin.
  std::function<void(failure)> casualty;
};

/// Starts the coordinator, which waits on `listener` for the job's nodes. Launching them is up to
/// the caller. `observer` must live until the outcome is ready, and `inspection` as long as
/// `actors`.
training_run start_training(runtime& actors, training_job job, socket_handle listener,
                            run_observer& observer, inspection_client& inspection);

}  // namespace covey
