#include "core/sync/coordinator/coordinator_state.hpp"

// Nodes that come and go, deadlines, and checkpoints that may fail.

namespace covey {

void coordinator_state::connect_worker(std::uint32_t rank, const std::string& name, bool local) {
  if (rank == workers_.entries.size()) workers_.entries.push_back({{}, name});
  auto& worker = workers_.entries.at(rank);
  worker.name = name;
  worker.connected = true;
  worker.local = local;
  ++worker.incarnation;
}

void coordinator_state::on_worker(std::uint32_t rank, const worker_ready& ready) {
  auto& worker = workers_.entries.at(rank);
  if (!model_ || worker.ready) throw protocol_error("it was ready out of turn");
  if (ready.samples == 0) throw protocol_error("it has no samples");
  if (settings_.training.privacy.secure && !ready.key)
    throw protocol_error("it has no key for masks");
  worker.ready = ready;
  worker.samples = ready.samples;
  worker.failed = false;
  if (phase_ < phase::training && worker.was_saved && !ready.restored) {
    actions_.emplace_back(notice{fmt::format(
        "warning: worker \"{}\" has lost its state, and joins as a new one", worker.name)});
  }
  if (phase_ != phase::training) return;
  rounds_->is_unmasking() ? arrivals_.push_back(rank) : admit(rank);
}

void coordinator_state::admit(std::uint32_t rank) {
  auto& worker = workers_.entries[rank];
  if (!worker.ready || std::exchange(worker.training, true)) return;
  actions_.emplace_back(start_worker{rank});
  actions_.emplace_back(node_joined{change_of(worker.name)});
  follow(rounds_->join(rank, {.samples = worker.samples,
                              .step = worker.ready->step,
                              .incarnation = worker.incarnation,
                              .key = worker.ready->key}));
}

/// A sum that is being unmasked keeps its members: a second one without a member would expose that.
void coordinator_state::follow_deferred_changes() {
  for (const auto rank : std::exchange(departures_, {})) follow(rounds_->leave(rank));
  for (const auto rank : std::exchange(arrivals_, {})) admit(rank);
}

void coordinator_state::lose_worker(std::uint32_t rank, const std::string& reason) {
  const auto& worker = workers_.entries.at(rank);
  const bool took_part = worker.training;
  disconnect(rank);
  if (phase_ > phase::training) return;
  if (took_part) {
    actions_.emplace_back(node_left{change_of(worker.name, reason)});
    if (!rounds_->is_unmasking()) return follow(rounds_->leave(rank));
    departures_.push_back(rank);
    return rounds_->on_unmask_reply(rank, nullptr);
  }
  actions_.emplace_back(notice{fmt::format("node \"{}\" has left again: {}", worker.name, reason)});
}

void coordinator_state::on_worker(std::uint32_t rank, const failure& cause) {
  auto& worker = workers_.entries.at(rank);
  worker.failed = worker.failed || worker.training;  // A newcomer with bad data ends nothing.
  const bool fatal = phase_ == phase::training ? worker.training && !workers_.quorum_is_possible()
                                               : phase_ < phase::training;
  if (!fatal) return lose_worker(rank, cause.reason);
  disconnect(rank);
  abort(failure{fmt::format("worker \"{}\": {}", worker.name, cause.reason), cause.bad_input});
}

void coordinator_state::on_shard(std::uint32_t /*shard*/, const rejection& fault) {
  if (phase_ != phase::training || fault.rank >= workers_.entries.size()) return;
  const auto& worker = workers_.entries[fault.rank];
  if (worker.training && worker.incarnation == fault.incarnation) {
    on_worker(fault.rank, failure{fault.reason});
  }
}

/// The shard may be dead, which the coordinator will learn within the timeout. Only if it is not is
/// the worker at fault.
void coordinator_state::on_worker(std::uint32_t rank, const shard_lost& loss) {
  auto& cut_off = workers_.entries.at(rank).cut_off;
  if (!cut_off) cut_off = {now_ + 1.5 * settings_.timeout, loss.reason};
}

void coordinator_state::disconnect(std::uint32_t rank) {
  static_cast<worker_connection&>(workers_.entries[rank]) = {};
  actions_.emplace_back(disconnect_worker{rank});
  worker_scores_.lose(rank);
  if (checkpoints_) checkpoints_->on_worker(rank, false);
}

void coordinator_state::follow(round_change change) {
  if (change == round_change::rerun) {
    time_.open(now_);
    actions_.emplace_back(to_shards{rounds_->plan()});
    send_plans();
  } else if (change == round_change::pause) {
    actions_.emplace_back(run_paused{committed_.step, rounds_->present(), workers_.quorum});
  }
}

void coordinator_state::lose_shard(const std::string& name, const std::string& reason) {
  --connected_shards_;
  if (phase_ == phase::joining) {
    actions_.emplace_back(notice{fmt::format("node \"{}\" has left again: {}", name, reason)});
    return;
  }
  if (phase_ != phase::ended && !result_.cause && !scores_->is_decided()) {
    result_.lost_shard = {change_of(name, reason)};
    result_.cause = {fmt::format("server \"{}\" is lost: {}", name, reason)};
    result_.end = run_end::failure;
  }
  end();  // Its part of the last model is gone with it.
}

void coordinator_state::on_process_exit(const failure& cause) {
  if (phase_ >= phase::training) return;  // The loss of its link is handled instead.
  if (!settings_.resumed || cause.bad_input) return abort(cause);
  workers_.launch_failed = true;
  actions_.emplace_back(notice{"warning: " + cause.reason});
}

void coordinator_state::abort(const std::optional<failure>& cause) {
  if (phase_ == phase::ended || result_.cause) return;
  const auto ending = cause ? run_end::failure : run_end::interrupt;
  result_.cause = cause;
  // A script cannot take its steps again, so the round under way is finished first.
  if (phase_ == phase::training && !cause && scored_by(scorer::none)) return wind_down(ending);
  if (phase_ == phase::training) return stop_training(ending);
  if (cause || phase_ != phase::scoring) result_.end = ending;
  if (phase_ != phase::scoring) end();
}

void coordinator_state::fail_now(const failure& cause) {
  abort(cause);
  end();
}

void coordinator_state::tick() {
  for (std::uint32_t rank = 0; rank < workers_.entries.size(); ++rank) {
    const auto cut_off = workers_.entries[rank].cut_off;
    if (cut_off && now_ > cut_off->first) lose_worker(rank, cut_off->second);
  }
  if (phase_ < phase::training && elapsed() > settings_.time_to_launch)
    workers_.launch_failed = true;
  if (phase_ != phase::training) return;
  const bool overdue = winding_down_ == run_end::interrupt && now_ > interrupt_deadline_;
  if (winding_down_ && (overdue || rounds_->paused())) return stop_training(*winding_down_);
  if (!out_of_time()) return;
  rounds_->wind_down();
  if (rounds_->paused()) stop_training(run_end::time);
}

void coordinator_state::on_shard(std::uint32_t shard, state_blocks blocks) {
  if (checkpoints_) checkpoints_->on_blocks(shard, std::move(blocks), actions_);
}

void coordinator_state::on_worker(std::uint32_t rank, const state_saved& answer) {
  if (!checkpoints_ || !checkpoints_->awaits(answer.stamp)) return;
  auto& worker = workers_.entries.at(rank);
  // If the coordinator's own disk is full, a checkpoint without this state must not replace whole
  // ones. Another machine's full disk, though, must not stop all checkpoints for good.
  if (!answer.error.empty() && worker.local) return on_checkpoint({answer.stamp, answer.error});
  if (!answer.error.empty() && !std::exchange(worker.warned, true)) {
    actions_.emplace_back(notice{fmt::format("warning: worker \"{}\" would resume as a new one: {}",
                                             worker.name, answer.error)});
  }
  checkpoints_->on_worker(rank, answer.error.empty());
}

void coordinator_state::on_checkpoint(const checkpoint_written& answer) {
  if (!checkpoints_->awaits(answer.stamp)) return;
  const auto retained = checkpoints_->close(answer.error, actions_);
  for (std::uint32_t rank = 0; retained && rank < workers_.entries.size(); ++rank) {
    if (workers_.entries[rank].training) actions_.emplace_back(to_worker{rank, *retained});
  }
}

}  // namespace covey
