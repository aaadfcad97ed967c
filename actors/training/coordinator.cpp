#include "actors/training/coordinator.hpp"

#include <algorithm>
#include <utility>

namespace covey {
namespace {

constexpr std::chrono::milliseconds tick_interval{100};

/// Commits wait while this many models are unscored, which bounds memory and overshoot.
constexpr std::size_t max_backlog = 2;

}  // namespace

coordinator::coordinator(coordinator_actor::pointer self, training_job job, run_observer& observer,
                         cluster_inspector inspector, std::promise<run_outcome> outcome)
    : self_(self),
      job_(std::move(job)),
      observer_(observer),
      promise_(std::move(outcome)),
      inspector_(std::move(inspector)),
      roster_(job_),
      archivist_(spawn_archivist(self->system(), registry_, self)) {
  if (job_.resumed) committed_ = job_.resumed->manifest.committed;
}

void coordinator::handle(received& mail) {
  heard_bytes_ = mail.bytes;
  auto* from = roster_.find(mail.from);
  guarded(from, [&] {
    if (from == nullptr) {
      const auto* greeting = std::get_if<hello>(&mail.content);
      greeting != nullptr ? greet(mail.from, *greeting) : mail.from.close();
    } else if (from->works()) {
      dispatch(*this, *from, mail.content);
    } else {
      dispatch(*this, shard_at{from->index, from}, mail.content);
    }
  });
}

void coordinator::handle(upward& news) {
  guarded(nullptr, [&] { dispatch(*this, shard_at{}, news.content); });
}

void coordinator::handle(const archived& answer) {
  guarded(nullptr, [&] { checkpoints_->on(answer); });
}

void coordinator::handle(coordinator_tick) {
  self_->delayed_send(self_, tick_interval, coordinator_tick{});
  if (phase_ == phase::parting && now() > parting_deadline_) return finish();
  guarded(nullptr, [&] {
    drop_stranded();
    display();
    if (phase_ != phase::training) return;
    if (out_of_time()) rounds_->wind_down();
    if (rounds_->paused()) return out_of_time() ? stop_training(run_end::time) : void();
    observer_.progressed({rounds_->step(), job_.settings.optimizer.total_steps, committed_.syncs,
                          rounds_->variance(), rounds_->theta(), roster_.wire_bytes(), elapsed()});
  });
}

void coordinator::guarded(seat* from, const std::function<void()>& handler) {
  try {
    try {
      handler();
    } catch (const protocol_error& error) {
      if (from == nullptr) throw;
      from->works() ? on(*from, failure_of(error))
                    : on(shard_at{from->index, from}, failure_of(error));
    }
    advance();
  } catch (const std::exception& error) {
    on(shard_at{}, failure_of(error));
    see_off();
  }
}

void coordinator::advance() {
  if (phase_ == phase::gathering && !model_ &&
      (job_.resumed || std::ranges::all_of(roster_.workers(), [](auto& s) { return !!s.data; }))) {
    agree_on_model();
  }
  if (!model_) return see_off();
  while (auto answer = poll_.next()) record(std::move(*answer));
  if (phase_ == phase::gathering && gathered()) open_shards();
  if (phase_ == phase::opening && unready_shards_ == 0 && gathered() &&
      std::ranges::all_of(roster_.shards(), [](auto& s) { return !!s.port; })) {
    start_training();
  }
  // A last round whose members have all left is complete as soon as it opens.
  while (phase_ == phase::training && rounds_->complete()) {
    time_.on_complete(now());
    if (rounds_->over()) {
      const bool early = committed_.step < job_.settings.optimizer.total_steps;
      stop_training(early ? run_end::time : run_end::steps);
    } else if (scores_->backlog() < max_backlog) {
      commit();
    } else {
      break;
    }
  }

  const bool halted = phase_ == phase::scoring || (phase_ == phase::training && rounds_->paused());
  if (halted && !outcome_.cause && checkpoints_->keeper().lacks(committed_)) begin_checkpoint();
  if (!outcome_.cause) checkpoints_->advance();

  const bool scored = scores_->reached() || scores_->backlog() == 0;
  const bool saved = outcome_.cause || !checkpoints_->keeper().busy();
  if (phase_ == phase::scoring && scored && saved) part();
  see_off();
}

void coordinator::on(seat& worker, const monitor_states& states) {
  if (phase_ != phase::training) return;
  if (const auto ruling = rounds_->on_states(worker.index, states, now())) {
    observer_.measured(rounds_->step(), rounds_->variance(), rounds_->theta());
    for (const auto& who : rounds_->order().members) {
      roster_.worker(who.rank).connection.send(*ruling);
    }
  }
}

void coordinator::on(seat& worker, const round_report& report) {
  if (phase_ != phase::training) return;
  rounds_->on_report(worker.index, report);
  if (report.round == rounds_->order().round) time_.on_report(worker.index, report, now());
}

void coordinator::on(seat& worker, update_blocks& update) { forward(worker, std::move(update)); }

void coordinator::on(seat& worker, schedule_change& change) {
  if (phase_ == phase::training) observer_.planned(worker.spec.name, change);
  forward(worker, std::move(change));
}

void coordinator::forward(const seat& worker, message content) {
  if (!worker.training) throw protocol_error("it began before it was told to");
  if (phase_ != phase::training) return;
  caf::anon_send(shard_, received{worker.connection, std::move(content), heard_bytes_});
}

void coordinator::on(shard_at shard, const shard_folded& folded) {
  shard_traffic_[shard.index] = folded.traffic;
  if (phase_ == phase::training) rounds_->on_folded(folded);
}

void coordinator::commit() {
  if (out_of_time()) rounds_->wind_down();
  const auto round = rounds_->commit(roster_.round_trip());
  time_.commit(round.end - round.start, now());
  inspector_.committed(round.number);
  const packed_bytes statistics{round.statistics_bytes, round.statistics_bytes};
  payload averaged;
  constexpr auto kind = static_cast<std::size_t>(layer_kind::normalisation);
  averaged.up[kind] = averaged.down[kind] = statistics;
  committed_ = {.syncs = round.number + 1,
                .step = round.end,
                .theta = round.theta,
                .lag = round.lag,
                .residue_norm = round.residue_norm,
                .elapsed = elapsed(),
                .monitor_bytes = rounds_->monitor_bytes(),
                .wire_bytes = roster_.wire_bytes(),
                .traffic = committed_.traffic + averaged,
                .statistics = rounds_->statistics(),
                .file_bytes = committed_.file_bytes};
  const bool scored = (rounds_->over() || scores_->due(round.end)) && expect_score();
  // A worker must get the order to save before its plan, which that order would otherwise cancel.
  const bool saves = checkpoints_->keeper().due(committed_) && !rounds_->over();
  if (!saves) send_plans();
  tell_shards(rounds_->order());
  if (scored) tell_shards(snapshot_request{});
  if (saves) {
    begin_checkpoint();
    send_plans();
  }
  observer_.committed(round, committed_.elapsed);
}

void coordinator::send_plans() {
  for (const auto& who : rounds_->order().members) {
    auto plan = rounds_->plan_for(who);
    plan.score = poll_.awaits(plan.round.number, who.rank);
    if (phase_ != phase::training) plan.limit = plan.start;  // It is only for the score.
    roster_.worker(who.rank).connection.send(std::move(plan));
  }
}

void coordinator::tell_shard(std::uint32_t shard, message content) {
  if (shard == 0) return caf::anon_send(shard_, received{{}, std::move(content)});
  const auto& server = roster_.shards().at(shard - 1);
  if (server.connection) server.connection.send(std::move(content));
}

void coordinator::tell_shards(const message& content) {
  for (auto shard = job_.settings.shards; shard-- > 0;) tell_shard(shard, content);
}

void coordinator::begin_checkpoint() {
  tell_shards(checkpoints_->begin(committed_, rounds_->needs_new_monitor()));
}

training_run start_training(runtime& actors, training_job job, socket_handle listener,
                            run_observer& observer, inspection_client& inspection) {
  const cluster_inspector inspector(actors.system(), job.cluster, inspection);
  const auto promise = std::make_shared<std::promise<run_outcome>>();
  auto outcome = promise->get_future();
  const auto handle = actors.system().spawn(
      [job = std::move(job), &observer, inspector, promise](coordinator_actor::pointer self) {
        const auto state =
            std::make_shared<coordinator>(self, job, observer, inspector, std::move(*promise));
        state->handle(coordinator_tick{});
        return gauged<received, link_lost, upward, evaluated, archived, coordinator_tick,
                      abort_request, casualty_report>(self, state->gauge(),
                                                      [state](auto& mail) { state->handle(mail); });
      });
  accept_links(actors.system(), std::move(listener), handle, inspector.actor());
  return {std::move(outcome),
          [handle](std::optional<failure> cause) {
            caf::anon_send(handle, abort_request{std::move(cause)});
          },
          [handle](failure cause) { caf::anon_send(handle, casualty_report{std::move(cause)}); }};
}

}  // namespace covey
