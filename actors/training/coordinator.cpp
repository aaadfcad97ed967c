#include "actors/training/coordinator.hpp"

#include <algorithm>

#include "actors/training/coordinator_display.hpp"

namespace covey {
namespace {

coordinator_state first_state(const training_job& job) {
  worker_table workers;
  for (const auto& node : job.cluster.nodes) {
    if (node.role != node_role::worker) continue;
    workers.entries.push_back({{}, node.name, node.launch != launch_kind::join});
  }
  workers.quorum = job.cluster.quorum.value_or(job.script ? 1 : workers.entries.size() / 2 + 1);
  workers.quorum = std::max(workers.quorum, job.settings.privacy.min_workers);
  coordinator_settings settings{job.settings, job.rounds, job.stop, job.checkpoints.every,
                                job.cluster.timeout};
  if (job.script) settings.time_to_return = seconds(120);  // It loads PyTorch and its data first.
  settings.time_to_launch = job.script ? job.cluster.max_wait / 2 : job.cluster.time_to_launch();
  settings.spent_before = job.spent_before;
  if (job.resumed) settings.resumed = job.resumed->state;
  return {std::move(settings), std::move(workers), now()};
}

}  // namespace

coordinator::coordinator(caf::scheduled_actor* self, cluster_inspector inspector,
                         std::promise<run_outcome> promise, training_job job,
                         run_observer* observer)
    : job_actor(self, job.cluster, std::move(inspector), "coordinator"),
      job_(std::move(job)),
      observer_(*observer),
      state_(first_state(job_)),
      run_(job_.resumed ? job_.resumed->state.run : random_id()),
      promise_(std::move(promise)),
      shards_(self->system(), job_, nodes_, inspector_.registry()),
      writer_(spawn_checkpoint_writer(self->system(), inspector_.registry(), job_,
                                      caf::actor_cast<checkpoint_client>(self))) {
  const auto& workers = state_.workers();
  while (nodes_.workers().size() < workers.size()) {
    nodes_.add_worker(workers[nodes_.workers().size()].name);
  }
}

coordinator_state& coordinator::state() {
  state_.set_time(now());
  return state_;
}

void coordinator::assign(const cluster_node& worker, worker_assignment task, std::size_t window) {
  state().connect_worker(worker.index, worker.spec.name, worker.is_local());
  task.run = run_;
  if (state_.current_phase() < phase::training && state_.workers()[worker.index].was_saved) {
    task.restore = job_.resumed->state.stamp;
  }
  worker.connection.configure(job_.cluster.limits(coordinator_name, worker.spec.name),
                              inspector_.registry(), window);
  worker.connection.send(std::move(task));
}

void coordinator::set_model(model_setup model) {
  manifest_ = model.manifest;
  state().set_model(std::move(model));
}

// Messages.

void coordinator::handle(upward& news) {
  guarded(nullptr, [&] {
    const auto* cause = std::get_if<failure>(&news.content);
    cause != nullptr ? state().fail_now(*cause) : from_shard(0, news.content);
  });
}

void coordinator::handle(evaluated& answer) {
  guarded(nullptr, [&] { state().on_evaluated(std::move(answer)); });
}

void coordinator::handle(const checkpoint_written& answer) {
  guarded(nullptr, [&] { state().on_checkpoint(answer); });
}

/// After the loss of a shard the run begins again, and a node that is hung up on dials anew.
bool coordinator::turns_away(const link& from) {
  if (state_.current_phase() < phase::scoring) return false;
  state_.result().lost_shard ? from.close() : from.send(stop{});
  return true;
}

void coordinator::on_message(cluster_node& node, received& mail) {
  auto& content = mail.content;
  if (!node.is_worker()) {
    const auto* listening = std::get_if<shard_listening>(&content);
    listening != nullptr ? void(node.port = listening->port) : from_shard(node.index, content);
  } else if (std::holds_alternative<update_blocks>(content) ||
             std::holds_alternative<schedule_change>(content)) {
    forward_to_shard(node, mail);
  } else {
    dispatch(content, [&](auto& item) -> decltype(state_.on_worker(0, item)) {
      state().on_worker(node.index, item);
    });
  }
}

void coordinator::from_shard(std::uint32_t shard, message& content) {
  dispatch(content, [&](auto& item) -> decltype(state_.on_shard(0, item)) {
    state().on_shard(shard, std::move(item));
  });
}

void coordinator::forward_to_shard(const cluster_node& worker, received& mail) {
  if (!state_.workers()[worker.index].training) throw protocol_error("it began too early");
  if (state_.current_phase() != phase::training) return;
  if (const auto* change = std::get_if<schedule_change>(&mail.content)) {
    observer_.on_schedule(worker.spec.name, *change);
  }
  shards_.forward(std::move(mail));
}

void coordinator::on_failure(cluster_node& node, const failure& cause, bool lost) {
  if (node.is_worker()) {
    return lost ? state().lose_worker(node.index, cause.reason)
                : state().on_worker(node.index, cause);
  }
  nodes_.release(node);
  if (lost) return state().lose_shard(node.spec.name, cause.reason);
  state().fail_now(
      {fmt::format("server \"{}\": {}", node.spec.name, cause.reason), cause.bad_input});
}

void coordinator::on_error(const failure& cause) {
  state().fail_now(cause);
  perform(end_run{});
}

/// A resumed run starts with any quorum.
bool coordinator::needs_absent_nodes() {
  if (state_.current_phase() >= phase::training) return false;
  const auto may_come = std::ranges::count_if(nodes_.workers(), [](const cluster_node& worker) {
    return worker.connection || worker.spec.launch == launch_kind::join;
  });
  return !job_.resumed || may_come < state_.quorum() ||
         !std::ranges::all_of(nodes_.absent(), &cluster_node::is_worker);
}

std::optional<job_wait> coordinator::current_wait() {
  const auto& rounds = state_.rounds();
  job_wait wait{awaited_by(state_, nodes_),
                arrivals() + static_cast<std::uint64_t>(state_.current_phase())};
  if (!rounds) return wait;
  wait.progress += state_.progress().syncs + rounds->status().step;
  if (rounds->paused()) wait.whom += " (absent: " + names_of(nodes_.absent()) + ")";
  // Without a monitor, workers are silent until the round's end.
  if (rounds->paused() || monitors_variance(job_.settings.strategy)) return wait;
  constexpr double margin = 10;
  for (const auto& worker : state_.workers()) {
    if (!worker.ready) continue;
    const auto steps = job_.rounds.period.value_or(worker.ready->samples / job_.settings.batch + 1);
    wait.allowance =
        std::max(wait.allowance, margin * static_cast<double>(steps) * worker.ready->step);
  }
  return wait;
}

/// A run that has trained ends on its last committed model.
void coordinator::on_wait_over(const failure& cause) {
  state_.current_phase() == phase::training ? state().abort(cause) : on_error(cause);
}

void coordinator::on_tick() {
  state().tick();
  if (state_.current_phase() != phase::training || state_.rounds()->paused()) return;
  observer_.on_progress({state_.rounds()->status(), job_.settings.optimizer.total_steps,
                         state_.progress().syncs, wire_bytes(), state_.elapsed()});
}

void coordinator::display() { show_coordinator(*gauge_, job_, state_, nodes_, wire_bytes()); }

// Actions.

void coordinator::advance() {
  if (manifest_.tensors.empty() && state_.current_phase() == phase::joining) set_up();
  state().advance([&] { return links(); });
  for (auto& action : state_.take_actions()) std::visit([&](auto& each) { perform(each); }, action);
}

void coordinator::perform(to_worker& action) {
  const auto& to = nodes_.worker(action.rank).connection;
  std::visit([&](auto& content) { to.send(std::move(content)); }, action.content);
}

void coordinator::perform(const to_shards& action) {
  std::visit([&](const auto& content) { shards_.send_to_all(content); }, action.content);
}

void coordinator::perform(start_shards action) {
  job_.settings.optimizer.total_steps = action.total_steps;
  shards_.start(caf::actor_cast<parent_actor>(self_), manifest_, shard_setup());
}

void coordinator::perform(start_worker action) {
  shards_.connect(nodes_.worker(action.rank), state_.workers()[action.rank].incarnation);
}

void coordinator::perform(write_checkpoint& action) {
  const auto* own = std::get_if<coordinator_checkpoint>(&action.part);
  if (own == nullptr) return caf::anon_send(writer_, std::move(action));
  run_checkpoint whole{*own, run_, job_.checkpoints.identity, {}, manifest_};
  complete(whole);
  caf::anon_send(writer_, std::move(whole));
}

void coordinator::perform(const run_event& event) {
  if (const auto* round = std::get_if<round_record>(&event)) inspector_.committed(round->number);
  observer_.on_event(event);
}

void coordinator::perform(end_run) {
  *cancelled_ = true;
  last_round_trip_ = links().round_trip;
  const auto result = state_.result();
  if (!result.lost_shard) return stop_cluster(result.cause);
  for (auto* node : nodes_.connected()) {
    const bool restarts = node->spec.launch == launch_kind::join || node->introduction.runs_script;
    if (restarts) nodes_.release(*node);
  }
  stop_cluster();
}

std::uint64_t coordinator::wire_bytes() const {
  return nodes_.wire_bytes() + (job_.resumed ? job_.resumed->state.committed.wire_bytes : 0);
}

/// The round trip is zero if all workers are on this machine and no latency is emulated, so that
/// such a run does not depend on a clock.
link_totals coordinator::links() {
  link_totals totals{.wire_bytes = wire_bytes(), .loopback = !job_.cluster.limits_links()};
  for (const auto& worker : nodes_.workers()) {
    if (!worker.connection) continue;
    const auto emulated = job_.cluster.limits(worker.spec.name, coordinator_name).receive_latency +
                          job_.cluster.limits(coordinator_name, worker.spec.name).receive_latency;
    const auto measured =
        worker.on_this_machine ? seconds() : worker.connection.meter().sample().round_trip;
    totals.round_trip = std::max({totals.round_trip, emulated, measured});
    totals.loopback = totals.loopback && is_loopback(worker.connection.meter().remote.host);
  }
  return totals;
}

void coordinator::finish() {
  run_outcome outcome{state_.result()};
  outcome.manifest = manifest_;
  outcome.links = {last_round_trip_, wire_bytes()};
  outcome.pace = pace_of(nodes_.workers(), job_.settings.strategy);
  for (const auto& worker : nodes_.workers()) {
    outcome.worker_names.push_back(worker.spec.name);
    outcome.worker_steps.push_back(worker.reply.steps);
  }
  try {
    complete(outcome);
  } catch (const std::exception& error) {
    outcome.cause = outcome.cause.value_or(failure_of(error));
  }
  shards_.stop();
  if (evaluator_) caf::anon_send_exit(evaluator_, caf::exit_reason::user_shutdown);
  caf::anon_send_exit(writer_, caf::exit_reason::user_shutdown);
  promise_.set_value(std::move(outcome));
}

}  // namespace covey
