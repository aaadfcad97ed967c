#pragma once

#include <thread>

#include "actors/cluster/file_transfer.hpp"
#include "actors/cluster/node_actor.hpp"
#include "actors/worker/planning.hpp"
#include "actors/worker/site_guard.hpp"
#include "core/sync/worker/session.hpp"
#include "messages/checkpoint_folder.hpp"

namespace covey {

/// A worker's connection to its job, whatever trains: covey's engine or a script. An actor fills it
/// from the links, and the training thread makes the blocking calls, in the order given here.
class worker_client : public session_outbox {
public:
  /// Throws `input_error` if the job offers less than the site's `rules` require.
  worker_client(const node_context& node, worker_assignment task, const site_rules& rules);

  const worker_assignment& task() const { return task_; }
  actor_gauge& gauge() const { return *gauge_; }
  session_inbox& inbox() const { return *inbox_; }

  /// Sends the report of its data or its model, and offers `files` until the answer is in. Unset if
  /// the run ends first.
  std::optional<model_assignment> request_model(message report,
                                                const std::vector<offered_file>& files = {});

  /// For a caller that has given that wait up.
  void withdraw_files();

  /// Its part of the checkpoint that the run resumes from, if there is one.
  std::optional<worker_state> load_state() const;

  /// Reports that it is ready, waits for the start, and connects to the shards. Returns the run's
  /// length in steps, or nothing if the run ends first.
  std::optional<std::uint64_t> join_rounds(const model_manifest& model, worker_ready ready);

  session_options options() const;

  /// It has been told to stop, and the run has not failed.
  bool ended_well() const { return stopped_ && !*node_.run_failed; }

  /// Call it once the inbox has closed: the coordinator is lost, and the job lets workers train on.
  bool may_train_offline() const {
    return task_.settings.offline > seconds::zero() && !stopped_ && !*node_.run_failed;
  }

  /// For the reply to `stop`.
  void note_pace(seconds median_step, seconds profiling, std::uint64_t steps);
  stop_reply reply() const;

  void send(message content) const { send_on(node_.coordinator, std::move(content)); }
  /// A `stop_reply` or a `failure`.
  void leave(message last) const { caf::anon_send(node_.parent, upward{std::move(last)}); }

  void send(monitor_states states) override { send(message(std::move(states))); }
  void send(const round_report& report) override { send(message(report)); }
  void send(const worker_score& answer) override { send(message(answer)); }
  void send(const unmask_reply& answer) override { send(message(answer)); }
  void send(std::uint32_t shard, update_blocks update) override;
  void send(const schedule_change& change) override;
  void send(step_profile profile) override { caf::anon_send(profiler_, std::move(profile)); }
  void save(const worker_checkpoint& header, const state_arrays& arrays) override;

  // The rest is for the actor.

  void on(const link& from, model_assignment& model);
  void on(const link& from, pipeline_message& content) { dispatch(*this, from, content); }
  void on(const link& from, const file_request& request);
  void on(const link&, const file_part& part) { fetcher_.on(part); }
  void on(const link&, const file_run& part) { fetcher_.on(part); }
  void on(const link&, run_start& start);
  void on(const link&, const round_plan& plan) { inbox_->put(plan); }
  void on(const link&, const verdict& latest) { inbox_->put(latest); }
  void on(const link&, model_blocks& blocks) { inbox_->put(std::move(blocks)); }
  void on(const link&, const save_request& request) { inbox_->put(request); }
  void on(const link&, const unmask_request& request) { inbox_->put(request); }
  void on(const link&, const retained_checkpoints& request) { states_.keep(request.stamps); }

  /// Starts the actor. When it is told to stop, it closes the inbox and calls `on_stop`. It holds
  /// `on_stop`, and with it whatever that owns, until it ends.
  static link_owner spawn(const std::shared_ptr<worker_client>& client,
                          std::function<void()> on_stop);

private:
  void send_on(const link& to, message content) const;
  void connect(const shard_address& address, std::uint32_t incarnation, std::size_t window);

  node_context node_;
  worker_assignment task_;
  std::unique_ptr<site_guard> guard_;
  std::shared_ptr<actor_gauge> gauge_;
  std::shared_ptr<session_inbox> inbox_ = std::make_shared<session_inbox>();
  state_folder states_;
  caf::actor_addr actor_;
  file_fetcher fetcher_;
  profiler_actor profiler_;
  std::shared_ptr<planning_record> planning_ = std::make_shared<planning_record>();
  std::jthread publisher_;
  std::atomic<bool> stopped_ = false;

  mutable std::mutex mutex_;  ///< For the rest.
  std::vector<link> shards_;  ///< The first is on the coordinator's node.
  file_server files_;
  std::optional<model_assignment> model_;
  std::optional<run_start> start_;
  stop_reply pace_;
};

}  // namespace covey
