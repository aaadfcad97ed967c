#include <algorithm>
#include <utility>

#include "actors/training/coordinator.hpp"

// How a run ends: a last score and checkpoint, and then each node's farewell.

namespace covey {
namespace {

/// How long nodes get to say farewell. It may have to wait behind a model on a slow link.
constexpr seconds parting_time{10};

}  // namespace

void coordinator::on(shard_at shard, const failure& cause) {
  if (shard.place == nullptr) {
    end_early(cause);
  } else {
    roster_.vacate(*shard.place);
    end_early(failure{fmt::format("server \"{}\": {}", shard.place->spec.name, cause.reason),
                      cause.bad_input});
  }
  part();  // Its share of the last model is gone with it.
}

void coordinator::on(seat& node, const stop_reply& parting) {
  if (phase_ != phase::parting) throw protocol_error("it left before the end");
  node.parting = parting;
  roster_.vacate(node);
}

void coordinator::on(shard_at shard, const stop_reply& parting) {
  if (shard.place != nullptr) on(*shard.place, parting);
}

void coordinator::end_early(const std::optional<failure>& cause) {
  if (phase_ == phase::parting || outcome_.cause) return;
  const auto end = cause ? run_end::failure : run_end::interrupt;
  outcome_.cause = cause;
  if (phase_ == phase::training) return stop_training(end);
  if (cause || phase_ != phase::scoring) outcome_.end = end;
  if (phase_ != phase::scoring) part();
}

void coordinator::stop_training(run_end end) {
  phase_ = phase::scoring;
  if (!outcome_.cause || end == run_end::failure) outcome_.end = end;
  if (end == run_end::target) {
    *cancelled_ = true;
    return;
  }
  if (committed_.syncs > 0 || end != run_end::failure) request_last_score();
}

void coordinator::part() {
  if (std::exchange(phase_, phase::parting) == phase::parting) return;
  parting_deadline_ = now() + parting_time;
  outcome_.round_trip = roster_.round_trip();
  *cancelled_ = true;
  for (auto& worker : roster_.workers()) send_stop(worker);
}

void coordinator::send_stop(seat& node) {
  if (!node.connection) return;
  if (outcome_.lost_shard) {
    // The run will begin again. A node that joined by itself dials anew if it is just hung up on.
    if (!node.launched()) return roster_.vacate(node);
  } else if (outcome_.cause) {
    node.connection.send(failure{"the run failed: " + outcome_.cause->reason});
  }
  node.connection.send(stop{});
}

void coordinator::see_off() {
  const auto absent = [](const seat& node) { return !node.connection; };
  if (phase_ != phase::parting || !std::ranges::all_of(roster_.workers(), absent)) return;
  // Servers go last, or a worker might take their leaving for a fault.
  if (!std::exchange(servers_stopped_, true)) {
    for (auto& server : roster_.shards()) send_stop(server);
  }
  if (std::ranges::all_of(roster_.shards(), absent)) finish();
}

void coordinator::finish() {
  if (std::exchange(finished_, true)) return;
  outcome_.pace = roster_.pace();
  outcome_.time = time_.split();
  for (const auto& worker : roster_.workers()) outcome_.worker_names.push_back(worker.spec.name);
  display();
  inspector_.stop();
  if (scores_) outcome_.result = scores_->result();
  outcome_.wire_bytes = roster_.wire_bytes();
  if (shard_) self_->send_exit(shard_, caf::exit_reason::user_shutdown);
  if (evaluator_) self_->send_exit(evaluator_, caf::exit_reason::user_shutdown);
  self_->send_exit(archivist_, caf::exit_reason::user_shutdown);
  promise_.set_value(std::move(outcome_));
  self_->quit();
}

}  // namespace covey
