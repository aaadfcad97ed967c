#include <algorithm>

#include "actors/cluster/job_actor.hpp"
#include "actors/training/checkpoint_writer.hpp"
#include "actors/training/coordinator_display.hpp"
#include "actors/training/evaluator.hpp"
#include "actors/training/job_setup.hpp"
#include "actors/training/shard_links.hpp"
#include "core/maths/sha256.hpp"
#include "core/train/graph_manifest.hpp"

namespace covey {
namespace {

using phase = coordinator_state::phase;

coordinator_state first_state(const training_job& job) {
  worker_table workers;
  for (const auto& node : job.cluster.nodes) {
    if (node.role != node_role::worker) continue;
    workers.entries.push_back({{}, node.name, node.launch != launch_kind::join});
  }
  workers.quorum = job.cluster.quorum.value_or(workers.entries.size() / 2 + 1);
  coordinator_settings settings{job.settings, job.rounds, job.stop, job.checkpoints.every,
                                job.cluster.timeout};
  if (job.resumed) settings.resumed = job.resumed->state;
  return {std::move(settings), std::move(workers), now()};
}

/// Turns messages into calls on a `coordinator_state`, and its actions into messages.
class coordinator : public job_actor {
public:
  using outcome_type = run_outcome;
  using job_actor::handle;

  coordinator(caf::scheduled_actor* self, cluster_inspector inspector,
              std::promise<run_outcome> promise, training_job job, run_observer* observer)
      : job_actor(self, job.cluster, std::move(inspector), "coordinator"),
        job_(std::move(job)),
        observer_(*observer),
        promise_(std::move(promise)),
        writer_(spawn_checkpoint_writer(self->system(), inspector_.registry(), job_,
                                        caf::actor_cast<checkpoint_client>(self))) {}

  /// From the shard on this node, or an error from the evaluator.
  void handle(upward& news) {
    guarded(nullptr, [&] {
      const auto* cause = std::get_if<failure>(&news.content);
      cause != nullptr ? state().fail_now(*cause) : from_shard(0, news.content);
    });
  }

  void handle(evaluated& answer) {
    guarded(nullptr, [&] { state().on_evaluated(std::move(answer)); });
  }

  void handle(const checkpoint_written& answer) {
    guarded(nullptr, [&] { state().on_checkpoint(answer); });
  }

private:
  coordinator_state& state() {
    state_.set_time(now());
    return state_;
  }

  // Messages.

  /// After the loss of a shard the run begins again, and a node that is hung up on dials anew.
  bool turns_away(const link& from) override {
    if (state_.current_phase() < phase::scoring) return false;
    state_.result().lost_shard ? from.close() : from.send(stop{});
    return true;
  }

  void on_joined(cluster_node& node) override {
    if (node.introduction.has_data && job_.data.holds_out_test && !job_.data.source.empty() &&
        !job_.default_data) {
      note("warning: it brings its own data, but without data.test the model is scored on " +
           job_.data.source);
    }
    if (!node.is_worker()) state().connect_shard();
    if (setup_.divided()) return node.is_worker() ? assign(node) : void();
    if (!nodes_.full()) return;
    setup_.divide_data();
    for (auto& worker : nodes_.workers()) assign(worker);
  }

  void on_message(cluster_node& node, received& mail) override {
    auto& content = mail.content;
    if (const auto* request = std::get_if<pipeline_message>(&content)) {
      setup_.serve(node, *request);
    } else if (!node.is_worker()) {
      const auto* listening = std::get_if<shard_listening>(&content);
      listening != nullptr ? void(node.port = listening->port) : from_shard(node.index, content);
    } else if (auto* report = std::get_if<data_report>(&content)) {
      setup_.on_report(node, std::move(*report));
      if (setup_.model()) send_model(node);
    } else if (std::holds_alternative<update_blocks>(content) ||
               std::holds_alternative<schedule_change>(content)) {
      forward_to_shard(node, mail);
    } else {
      dispatch(content, [&](auto& item) -> decltype(state_.on_worker(0, item)) {
        state().on_worker(node.index, item);
      });
    }
  }

  void from_shard(std::uint32_t shard, message& content) {
    dispatch(content, [&](auto& item) -> decltype(state_.on_shard(0, item)) {
      state().on_shard(shard, std::move(item));
    });
  }

  void forward_to_shard(const cluster_node& worker, received& mail) {
    if (!state_.workers()[worker.index].training) throw protocol_error("it began too early");
    if (state_.current_phase() != phase::training) return;
    if (const auto* change = std::get_if<schedule_change>(&mail.content)) {
      observer_.on_schedule(worker.spec.name, *change);
    }
    shards_.forward(std::move(mail));
  }

  void on_failure(cluster_node& node, const failure& cause, bool lost) override {
    if (node.is_worker()) {
      return lost ? state().lose_worker(node.index, cause.reason)
                  : state().on_worker(node.index, cause);
    }
    nodes_.release(node);
    if (lost) return state().lose_shard(node.spec.name, cause.reason);
    state().fail_now(
        {fmt::format("server \"{}\": {}", node.spec.name, cause.reason), cause.bad_input});
  }

  void on_process_exit(const process_exit& death) override { state().on_process_exit(death.cause); }
  void on_abort(const std::optional<failure>& cause) override { state().abort(cause); }
  void note(const std::string& text) override { observer_.on_event(notice{text}); }

  void on_error(const failure& cause) override {
    state().fail_now(cause);
    perform(end_run{});
  }

  void on_tick() override {
    state().tick();
    if (state_.current_phase() != phase::training || state_.rounds()->paused()) return;
    observer_.on_progress({state_.rounds()->status(), job_.settings.optimizer.total_steps,
                           state_.progress().syncs, wire_bytes(), state_.elapsed()});
  }

  void display() override { show_coordinator(*gauge_, job_, state_, nodes_, wire_bytes()); }

  // Setting up.

  void assign(const cluster_node& worker) {
    state().connect_worker(worker.index, worker.spec.name, worker.is_local());
    const bool restores =
        state_.current_phase() < phase::training && state_.workers()[worker.index].was_saved;
    worker.connection.configure(job_.cluster.limits(coordinator_name, worker.spec.name),
                                inspector_.registry(), 0);
    worker.connection.send(setup_.assignment_for(worker, restores));
  }

  void send_model(const cluster_node& worker) {
    setup_.send_model(worker);
    state_.count_file_bytes(setup_.model()->assignment.file_bytes);
  }

  void agree_on_model() {
    setup_.agree_on_model();
    const auto& model = *setup_.model();
    observer_.on_model(model);
    job_.checkpoints.identity["model"] = describe(model);
    manifest_ = manifest_of(model.network());
    const auto& own = setup_.own_data();
    const auto initial = std::as_bytes(std::span(model.start.parameters));
    state().set_model(
        {manifest_, job_.resumed ? "" : sha256_hex(initial), model.start.statistics, !own});
    if (own) {
      evaluator_ =
          spawn_evaluator(self_->system(), inspector_.registry(), model.network(),
                          own->parts().test, cancelled_, caf::actor_cast<evaluation_client>(self_));
    }
    for (const auto& worker : nodes_.workers()) {
      if (setup_.has_reported(worker)) send_model(worker);
    }
  }

  // Actions.

  void advance() override {
    const auto reported = [&](const auto& worker) { return setup_.has_reported(worker); };
    if (!setup_.model() && state_.current_phase() == phase::joining &&
        (job_.resumed || std::ranges::all_of(nodes_.workers(), reported))) {
      agree_on_model();
    }
    state().advance([&] { return links(); });
    for (auto& action : state_.take_actions())
      std::visit([&](auto& each) { perform(each); }, action);
  }

  void perform(to_worker& action) {
    const auto& to = nodes_.worker(action.rank).connection;
    std::visit([&](auto& content) { to.send(std::move(content)); }, action.content);
  }

  void perform(const to_shards& action) {
    std::visit([&](const auto& content) { shards_.send_to_all(content); }, action.content);
  }

  void perform(start_shards action) {
    job_.settings.optimizer.total_steps = action.total_steps;
    shards_.start(caf::actor_cast<parent_actor>(self_), manifest_, setup_);
  }

  void perform(start_worker action) {
    shards_.connect(nodes_.worker(action.rank), state_.workers()[action.rank].incarnation);
  }

  void perform(disconnect_worker action) { nodes_.release(nodes_.worker(action.rank)); }
  void perform(evaluate_model& action) { caf::anon_send(evaluator_, std::move(action.model)); }

  void perform(write_checkpoint& action) {
    const auto* own = std::get_if<coordinator_checkpoint>(&action.part);
    if (own == nullptr) return caf::anon_send(writer_, std::move(action));
    run_checkpoint whole{*own, setup_.run(), job_.checkpoints.identity,
                         setup_.model()->assignment.terms, manifest_};
    for (std::uint32_t rank = 0; rank < whole.workers.size(); ++rank) {
      whole.workers[rank].share = setup_.share_of(rank);
    }
    caf::anon_send(writer_, std::move(whole));
  }

  void perform(const run_event& event) {
    if (const auto* round = std::get_if<round_record>(&event)) inspector_.committed(round->number);
    observer_.on_event(event);
  }

  void perform(end_run) {
    *cancelled_ = true;
    last_round_trip_ = links().round_trip;
    const auto result = state_.result();
    if (!result.lost_shard) return stop_cluster(result.cause);
    for (auto* node : nodes_.connected()) {
      if (node->spec.launch == launch_kind::join) nodes_.release(*node);
    }
    stop_cluster();
  }

  std::uint64_t wire_bytes() const {
    return nodes_.wire_bytes() + (job_.resumed ? job_.resumed->state.committed.wire_bytes : 0);
  }

  /// The round trip is zero if all workers are on this machine and no latency is emulated, so that
  /// such a run does not depend on a clock.
  link_totals links() {
    link_totals totals{.wire_bytes = wire_bytes()};
    for (const auto& worker : nodes_.workers()) {
      if (!worker.connection) continue;
      const auto emulated =
          job_.cluster.limits(worker.spec.name, coordinator_name).receive_latency +
          job_.cluster.limits(coordinator_name, worker.spec.name).receive_latency;
      const auto measured =
          worker.on_this_machine ? seconds() : worker.connection.meter().sample().round_trip;
      totals.round_trip = std::max({totals.round_trip, emulated, measured});
    }
    return totals;
  }

  void finish() override {
    run_outcome outcome{state_.result()};
    if (const auto& model = setup_.model()) {
      outcome.model = model->network();
      outcome.terms = model->assignment.terms;
    }
    outcome.links = {last_round_trip_, wire_bytes()};
    outcome.pace = pace_of(nodes_.workers(), job_.settings.strategy);
    for (const auto& worker : nodes_.workers()) outcome.worker_names.push_back(worker.spec.name);
    shards_.stop();
    if (evaluator_) caf::anon_send_exit(evaluator_, caf::exit_reason::user_shutdown);
    caf::anon_send_exit(writer_, caf::exit_reason::user_shutdown);
    promise_.set_value(std::move(outcome));
  }

  training_job job_;
  run_observer& observer_;
  std::promise<run_outcome> promise_;
  coordinator_state state_ = first_state(job_);
  job_setup setup_{job_, nodes_, rules_};
  shard_links shards_{self_->system(), job_, nodes_, inspector_.registry()};
  model_manifest manifest_;
  checkpoint_writer_actor writer_;
  evaluator_actor evaluator_;  ///< Null where the workers score the models.
  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>();
  seconds last_round_trip_{};
};

}  // namespace

job_handle<run_outcome> start_training(caf::actor_system& system, const training_job& job,
                                       const link_opener& open, run_observer& observer,
                                       inspection_client& inspection) {
  const cluster_inspector inspector(system, job.cluster, inspection);
  return spawn_job<coordinator, upward, evaluated, checkpoint_written>(system, inspector, open, job,
                                                                       &observer);
}

}  // namespace covey
