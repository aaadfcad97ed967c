#pragma once

#include "actors/cluster/job_actor.hpp"
#include "actors/training/checkpoint_writer.hpp"
#include "actors/training/evaluator.hpp"
#include "actors/training/shard_links.hpp"

namespace covey {

/// Turns messages into calls on a `coordinator_state`, and its actions into messages. How the
/// workers come to have one model is left to native_coordinator.cpp and script_coordinator.cpp.
class coordinator : public job_actor {
public:
  using outcome_type = run_outcome;
  using job_actor::handle;

  coordinator(caf::scheduled_actor* self, cluster_inspector inspector,
              std::promise<run_outcome> promise, training_job job, run_observer* observer);

  /// From the shard on this node, or an error from the evaluator.
  void handle(upward& news);
  void handle(evaluated& answer);
  void handle(const checkpoint_written& answer);

protected:
  using phase = coordinator_state::phase;

  /// With its clock set.
  coordinator_state& state();

  /// Sends the worker its assignment. It may then send `window` bytes of a file ahead.
  void assign(const cluster_node& worker, worker_assignment task, std::size_t window = 0);
  void set_model(model_setup model);

  void note(const std::string& text) override { observer_.on_event(notice{text}); }
  void on_message(cluster_node& node, received& mail) override;
  void on_process_exit(const process_exit& death) override { state().on_process_exit(death.cause); }
  void on_tick() override;

  training_job job_;
  run_observer& observer_;
  coordinator_state state_;
  std::uint64_t run_;          ///< Tells the states of different runs apart.
  evaluator_actor evaluator_;  ///< Null unless the coordinator scores the models.
  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>();

private:
  /// Called after every message, until it has called `set_model`.
  virtual void set_up() = 0;
  virtual shard_start shard_setup() = 0;
  /// Adds what only this kind of job knows.
  virtual void complete(run_checkpoint& /*saved*/) {}
  virtual void complete(run_outcome& outcome) = 0;

  bool turns_away(const link& from) override;
  void from_shard(std::uint32_t shard, message& content);
  void forward_to_shard(const cluster_node& worker, received& mail);
  void on_failure(cluster_node& node, const failure& cause, bool lost) override;
  void on_abort(const std::optional<failure>& cause) override { state().abort(cause); }
  void on_error(const failure& cause) override;
  bool needs_absent_nodes() override;
  std::optional<job_wait> current_wait() override;
  void on_wait_over(const failure& cause) override;
  void display() override;
  void advance() override;
  void finish() override;

  void perform(to_worker& action);
  void perform(const to_shards& action);
  void perform(start_shards action);
  void perform(start_worker action);
  void perform(disconnect_worker action) { nodes_.release(nodes_.worker(action.rank)); }
  void perform(evaluate_model& action) { caf::anon_send(evaluator_, std::move(action.model)); }
  void perform(write_checkpoint& action);
  void perform(const run_event& event);
  void perform(end_run);

  std::uint64_t wire_bytes() const;
  link_totals links();

  std::promise<run_outcome> promise_;
  shard_links shards_;
  model_manifest manifest_;
  checkpoint_writer_actor writer_;
  seconds last_round_trip_{};
};

template <class Coordinator>
job_handle<run_outcome> spawn_coordinator(caf::actor_system& system, const training_job& job,
                                          const link_opener& open, run_observer& observer,
                                          inspection_client& inspection) {
  const cluster_inspector inspector(system, job.cluster, inspection);
  return spawn_job<Coordinator, upward, evaluated, checkpoint_written>(system, inspector, open, job,
                                                                       &observer);
}

}  // namespace covey
