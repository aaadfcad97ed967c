#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/cluster/job_handle.hpp"
#include "actors/cluster/topology.hpp"
#include "actors/inspection/inspection_client.hpp"
#include "actors/runtime.hpp"
#include "core/script/protocol.hpp"
#include "core/sync/coordinator/coordinator_state.hpp"
#include "core/train/agreement.hpp"
#include "core/train/local_dataset.hpp"
#include "messages/checkpoint_folder.hpp"

// A training run as the program sees it, with no actor type in sight.

namespace covey {

/// In the identity of a run that follows `holdout_rule::stable`.
inline constexpr auto holdout_key = "holdout";

struct checkpoint_settings {
  std::uint64_t every = 1000;  ///< Steps.
  std::filesystem::path folder;
  job_identity identity;
};

struct training_job {
  training_settings settings;
  round_rules rounds;
  stop_rules stop;
  bool script = false;  ///< The workers bring the model and the data.
  model_spec model;
  std::uint32_t protocol = oldest_protocol;  ///< The oldest in which a node can import that model.
  /// The source is shared by the workers that have none of their own. Without it and without a test
  /// set, the workers score the models.
  data_assignment data;
  bool default_data = false;      ///< The job names no source.
  std::vector<data_source> held;  ///< What is loaded already, so that it is read once.
  topology cluster;
  checkpoint_settings checkpoints;
  std::optional<stored_checkpoint> resumed;
  privacy_spent spent_before;

  /// Whether every worker may yet turn out to bring data, so that the default is never read.
  bool may_forgo_data() const;

  /// Without its data, and as for a new run.
  worker_assignment assignment_for(const node_spec& node, std::uint32_t rank,
                                   bool on_this_machine) const;

  data_assignment own_data_of(const node_spec& node) const;

  /// The model for the holders' data, or else the one that the job resumes. Throws `input_error` if
  /// the job cannot be run on it.
  agreed_model model_for(std::span<const data_holder> holders) const;
};

struct run_progress {
  round_status round;
  std::uint64_t total_steps = 0;
  std::uint64_t syncs = 0;
  std::uint64_t wire_bytes = 0;
  seconds elapsed{};
};

/// Called by the coordinator, on one thread at a time. An exception fails the run.
class run_observer {
public:
  virtual ~run_observer() = default;
  virtual void on_event(const run_event& event) = 0;
  virtual void on_model(const agreed_model& model) = 0;
  virtual void on_script_model(const model_manifest& /*model*/) {}
  /// An empty `worker` stands for the mean over the workers.
  virtual void on_figures(const std::string& /*worker*/, const script_log& /*log*/,
                          seconds /*elapsed*/) {}
  virtual void on_progress(const run_progress& progress) = 0;
  virtual void on_schedule(const std::string& worker, const schedule_change& change) = 0;
};

/// Zero where the run was too short to tell.
struct pace_figures {
  seconds step{};            ///< The median over workers of their median steps.
  seconds predicted_step{};  ///< Where all wait for the slowest, that worker's; else the median.
  seconds planning_time{};   ///< The most that any worker spent on profiles and plans.
};

struct run_outcome : run_result {
  model_manifest manifest;  ///< Empty if the run ended before the nodes had agreed on a model.
  graph model;              ///< Like `terms`, of a native job.
  data_terms terms;
  std::shared_ptr<const std::string> constants;  ///< Of a script's model, end to end.
  link_totals links;
  pace_figures pace;
  std::vector<std::string> worker_names;  ///< By rank, as is the next.
  std::vector<std::uint64_t> worker_steps;
};

/// Starts the coordinator, which waits for the job's nodes. Launching them is up to the caller.
/// `observer` must live until the outcome is ready, and `inspection` as long as `system`. An abort
/// ends the run on its last committed model.
job_handle<run_outcome> start_training(caf::actor_system& system, const training_job& job,
                                       const link_opener& open, run_observer& observer,
                                       inspection_client& inspection);

/// The same for a job whose workers are scripts. An abort ends the run after the round under way.
job_handle<run_outcome> start_script_training(caf::actor_system& system, const training_job& job,
                                              const link_opener& open, run_observer& observer,
                                              inspection_client& inspection);

}  // namespace covey
