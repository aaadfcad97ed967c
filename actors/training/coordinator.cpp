#include "actors/training/coordinator.hpp"

#include <algorithm>
#include <utility>

#include "actors/training/shard.hpp"
#include "core/maths/sha256.hpp"

namespace covey {
namespace {

constexpr std::chrono::milliseconds tick_interval{100};

/// Commits wait while this many models are unscored, which bounds memory and overshoot.
constexpr std::size_t max_backlog = 2;

constexpr std::size_t snapshot_window = 4 << 20;

}  // namespace

coordinator::coordinator(coordinator_actor::pointer self, training_job job, run_observer& observer,
                         std::promise<run_outcome> outcome)
    : self_(self),
      job_(std::move(job)),
      observer_(observer),
      promise_(std::move(outcome)),
      roster_(job_),
      scores_(job_.stop, block_map(job_.model.layout, job_.settings.servers),
              job_.settings.servers),
      evaluator_(spawn_evaluator(self->system(), job_.model, job_.tests, cancelled_, self)),
      archivist_(spawn_archivist(self->system(), self)),
      checkpoints_(job_, roster_, scores_, observer, archivist_) {
  if (!job_.resumed) return;
  const auto& saved = job_.resumed->manifest;
  committed_ = saved.committed;
  scores_.resume(saved.scored_step, saved.reached);
}

void coordinator::hear(received& mail) {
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

void coordinator::hear(upward& news) {
  guarded(nullptr, [&] { dispatch(*this, shard_at{}, news.content); });
}

void coordinator::hear(const archived& answer) {
  guarded(nullptr, [&] { checkpoints_.on(answer); });
}

void coordinator::hear(evaluated& answer) {
  if (phase_ == phase::parting || scores_.reached()) return;
  guarded(nullptr, [&] {
    const auto model = scores_.record(std::move(answer.model), answer.result);
    observer_.scored(model);
    if (scores_.reached()) return stop_training(run_end::target);
    if (!std::isfinite(model.loss)) {
      end_early(failure{fmt::format("the test loss is NaN at step {}", model.step)});
    }
  });
}

void coordinator::hear(coordinator_tick) {
  self_->delayed_send(self_, tick_interval, coordinator_tick{});
  if (phase_ == phase::parting && now() > parting_deadline_) return finish();
  guarded(nullptr, [&] {
    drop_stranded();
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
  if (phase_ == phase::gathering && gathered()) open_shards();
  if (phase_ == phase::opening && unrestored_shards_ == 0 && gathered() &&
      std::ranges::all_of(roster_.servers(), [](auto& s) { return !!s.port; })) {
    start_training();
  }
  // A last round whose members have all left is complete as soon as it opens.
  while (phase_ == phase::training && rounds_->complete()) {
    if (rounds_->over()) {
      const bool early = committed_.step < job_.settings.optimizer.total_steps;
      stop_training(early ? run_end::time : run_end::steps);
    } else if (scores_.backlog() < max_backlog) {
      commit();
    } else {
      break;
    }
  }

  const bool halted = phase_ == phase::scoring || (phase_ == phase::training && rounds_->paused());
  if (halted && !outcome_.cause && checkpoints_.keeper().lacks(committed_)) begin_checkpoint();
  if (!outcome_.cause) checkpoints_.advance();

  const bool scored = scores_.reached() || scores_.backlog() == 0;
  const bool saved = outcome_.cause || !checkpoints_.keeper().busy();
  if (phase_ == phase::scoring && scored && saved) part();
  see_off();
}

/// Shards come second, since a rate schedule may depend on how many samples the workers have.
void coordinator::open_shards() {
  phase_ = phase::opening;
  if (!job_.resumed) {
    const auto initial = initial_parameters(job_.model, job_.settings.seed);
    initial_hash_ = sha256_hex(std::as_bytes(std::span(initial)));
  }
  job_.settings.optimizer.total_steps =
      planned_steps(job_.stop, roster_.facts(initial_hash_), job_.settings.batch);
  shard_ =
      spawn_shard(self_->system(), roster_.server_assignment_for(nullptr), interface_, {}, self_);
  for (const auto& server : roster_.servers()) {
    const auto limits = job_.cluster.limits(coordinator_name, server.spec.name);
    server.connection.configure(limits, interface_, snapshot_window);
    server.connection.send(roster_.server_assignment_for(&server));
  }
  if (job_.resumed) unrestored_shards_ = job_.settings.servers;
  checkpoints_.restore([&](auto shard, state_run run) { tell_shard(shard, std::move(run)); });
}

void coordinator::on(shard_at shard, server_ready ready) {
  if (shard.place != nullptr) shard.place->port = ready.port;
}

void coordinator::on(shard_at, share_restored) {
  if (unrestored_shards_ > 0) --unrestored_shards_;
}

void coordinator::start_training() {
  round_origin origin;
  if (job_.resumed) {
    origin = {committed_.syncs, committed_.step, committed_.theta, committed_.monitor_bytes,
              job_.resumed->manifest.new_monitor};
  }
  rounds_ = std::make_unique<round_keeper>(job_.settings, job_.rounds, roster_.facts(initial_hash_),
                                           roster_.round_trip(), roster_.quorum(), origin);
  if (!job_.resumed) committed_ = {.theta = rounds_->theta(), .lag = rounds_->lag()};
  observer_.started(job_.resumed ? &committed_ : nullptr);
  phase_ = phase::training;
  started_ = now() - committed_.elapsed;
  for (auto& worker : roster_.workers()) {
    if (worker.ready) induct(worker);
    if (!job_.resumed || worker.index >= job_.resumed->manifest.workers.size()) continue;
    const bool was_present = job_.resumed->manifest.workers[worker.index].present;
    const membership_change change{worker.spec.name, committed_.step, elapsed()};
    if (worker.ready && !worker.ready->restored) observer_.joined(change);
    if (!worker.ready && was_present)
      observer_.left(change, "it was not back when the run resumed");
  }
  tell_shards(rounds_->order());
  if (scores_.reached()) return stop_training(run_end::target);
  // With this, replacing a server never means waiting for every one of the workers again.
  const bool joins = std::ranges::any_of(roster_.workers(), [](auto& s) { return !s.local; });
  if (joins && !roster_.servers().empty() && !job_.resumed) begin_checkpoint();
  send_plans();
}

void coordinator::on(seat& worker, const monitor_states& states) {
  if (phase_ != phase::training) return;
  if (const auto ruling = rounds_->on_states(worker.index, states, now())) {
    for (const auto& who : rounds_->order().members) {
      roster_.worker(who.rank).connection.send(*ruling);
    }
  }
}

void coordinator::on(seat& worker, const round_report& report) {
  if (phase_ == phase::training) rounds_->on_report(worker.index, report);
}

void coordinator::on(seat& worker, update_run& update) { forward(worker, std::move(update)); }

void coordinator::on(seat& worker, schedule_change& change) {
  if (phase_ == phase::training) observer_.planned(worker.spec.name, change);
  forward(worker, std::move(change));
}

void coordinator::forward(const seat& worker, message content) {
  if (!worker.training) throw protocol_error("it began before it was told to");
  if (phase_ != phase::training) return;
  caf::anon_send(shard_, received{worker.connection, std::move(content)});
}

void coordinator::on(shard_at, const share_folded& folded) {
  if (phase_ == phase::training) rounds_->on_folded(folded);
}

void coordinator::on(shard_at shard, const snapshot_run& run) {
  if (auto model = scores_.receive(shard.index, run)) caf::anon_send(evaluator_, std::move(*model));
}

void coordinator::commit() {
  if (out_of_time()) rounds_->wind_down();
  const auto round = rounds_->commit(roster_.round_trip());
  committed_ = {.syncs = round.number + 1,
                .step = round.end,
                .theta = round.theta,
                .lag = round.lag,
                .residue_norm = round.residue_norm,
                .elapsed = elapsed(),
                .monitor_bytes = rounds_->monitor_bytes(),
                .wire_bytes = roster_.wire_bytes(),
                .traffic = committed_.traffic};
  // A worker must get the order to save before its plan, which that order would otherwise cancel.
  const bool saves = checkpoints_.keeper().due(committed_) && !rounds_->over();
  if (!saves) send_plans();
  tell_shards(rounds_->order());
  if (rounds_->over() || scores_.due(round.end)) request_score();
  if (saves) {
    begin_checkpoint();
    send_plans();
  }
  observer_.committed(round, committed_.elapsed);
}

void coordinator::send_plans() {
  for (const auto& who : rounds_->order().members) {
    roster_.worker(who.rank).connection.send(rounds_->plan_for(who));
  }
}

void coordinator::tell_shard(std::uint32_t shard, message content) {
  if (shard == 0) return caf::anon_send(shard_, received{{}, std::move(content)});
  const auto& server = roster_.servers().at(shard - 1);
  if (server.connection) server.connection.send(std::move(content));
}

void coordinator::tell_shards(const message& content) {
  for (auto shard = job_.settings.servers; shard-- > 0;) tell_shard(shard, content);
}

void coordinator::request_score() {
  if (scores_.expect(committed_)) tell_shards(snapshot_request{});
}

void coordinator::begin_checkpoint() {
  tell_shards(checkpoints_.begin(committed_, rounds_->needs_new_monitor()));
}

training_run start_training(runtime& actors, training_job job, socket_handle listener,
                            run_observer& observer) {
  const auto promise = std::make_shared<std::promise<run_outcome>>();
  auto outcome = promise->get_future();
  const auto handle = actors.system().spawn(
      [job = std::move(job), &observer,
       promise](coordinator_actor::pointer self) -> coordinator_actor::behavior_type {
        const auto state = std::make_shared<coordinator>(self, job, observer, std::move(*promise));
        state->hear(coordinator_tick{});
        return {[=](received& mail) { state->hear(mail); },
                [=](const link_lost& loss) { state->hear(loss); },
                [=](upward& news) { state->hear(news); },
                [=](evaluated& answer) { state->hear(answer); },
                [=](const archived& answer) { state->hear(answer); },
                [=](coordinator_tick beat) { state->hear(beat); },
                [=](const abort_request& request) { state->hear(request); },
                [=](const casualty_report& report) { state->hear(report); }};
      });
  accept_links(actors.system(), std::move(listener), handle);
  return {std::move(outcome),
          [handle](std::optional<failure> cause) {
            caf::anon_send(handle, abort_request{std::move(cause)});
          },
          [handle](failure cause) { caf::anon_send(handle, casualty_report{std::move(cause)}); }};
}

}  // namespace covey
