#include <algorithm>
#include <cmath>

#include "core/sync/coordinator/async_rounds.hpp"
#include "core/sync/coordinator/coordinator_state.hpp"
#include "core/sync/coordinator/lockstep_rounds.hpp"
#include "core/sync/shard/shard_model.hpp"

// A run in which nothing goes wrong: its start, its commits, their scores, and its end.

namespace covey {
namespace {

/// Commits wait while this many models are unscored, which bounds memory and overshoot. Under
/// `auto` they go without a score instead.
constexpr std::size_t max_backlog = 2;

}  // namespace

coordinator_state::coordinator_state(coordinator_settings settings, worker_table workers,
                                     instant time)
    : settings_(std::move(settings)), workers_(std::move(workers)), now_(time), started_(time) {
  result_.privacy = settings_.spent_before;
  if (!settings_.resumed) return;
  committed_ = settings_.resumed->committed;
  workers_.resume(settings_.resumed->workers);
}

void coordinator_state::set_time(instant time) {
  now_ = time;
  if (rounds_) rounds_->set_time(time);
}

void coordinator_state::set_model(model_setup model) {
  const auto& training = settings_.training;
  const auto& resumed = settings_.resumed;
  require_protectable(training, model.manifest);
  const block_map blocks(model.manifest.layout(), training.shards);
  if (const auto preset = settings_.rounds.theta_per_parameter) {
    // The shared code leaves several rounds' drift in the workers' models.
    const auto rounds = (code_for(training.privacy, workers_.entries.size()).stride + 1) / 2.0;
    settings_.rounds.theta = *preset * static_cast<double>(blocks.parameters()) * rounds;
  }
  scores_.emplace(settings_.stop, blocks, training.shards);
  if (resumed) {
    scores_->resume(*resumed);
  } else {
    committed_.statistics = model.statistics;
  }
  checkpoints_.emplace(settings_.checkpoint_every, shard_parts(training).size() * blocks.size(),
                       training.shards, resumed);
  model_ = std::move(model);
}

void coordinator_state::advance(const std::function<link_totals()>& links) {
  if (!model_ || phase_ == phase::ended) return;
  while (auto answer = worker_scores_.next()) on_evaluated(std::move(*answer));
  // Shards start after the workers, since a rate schedule may depend on the workers' samples.
  if (phase_ == phase::joining && can_start()) {
    phase_ = phase::loading;
    auto& training = settings_.training;
    training.optimizer.total_steps =
        planned_steps(settings_.stop, workers_.for_rounds(model_->hash), training.batch);
    actions_.emplace_back(start_shards{training.optimizer.total_steps});
  }
  if (phase_ == phase::loading && ready_shards_ >= settings_.training.shards && can_start()) {
    start_training(links());
  }
  if (phase_ == phase::training) {
    for (auto& [rank, request] : rounds_->take_unmask_requests())
      actions_.emplace_back(to_worker{rank, std::move(request)});
  }
  // A last round whose members have all left is complete as soon as it opens.
  while (phase_ == phase::training && rounds_->complete()) {
    time_.on_complete(now_);
    if (rounds_->over()) {
      if (const auto* budget = rounds_->budget(); budget != nullptr && budget->is_exhausted())
        winding_down_ = winding_down_.value_or(run_end::privacy);
      if (const auto count = rounds_->cut_short(); count > 0) {
        actions_.emplace_back(
            notice{fmt::format("warning: {} of the scripts had steps left, but the others have "
                               "finished, and a sum needs {} (privacy.min_workers); have all loop "
                               "until worker.stopped, and set stop.steps",
                               count, settings_.training.privacy.min_workers)});
      }
      const bool early = committed_.step < settings_.training.optimizer.total_steps;
      stop_training(winding_down_.value_or(early && !rounds_->all_finished() ? run_end::time
                                                                             : run_end::steps));
    } else if (scores_->backlog() < max_backlog || settings_.training.is_auto()) {
      commit(links());
      follow_deferred_changes();
    } else {
      break;
    }
  }
  if (phase_ == phase::training) send_verdict();

  if (!result_.cause) {
    const bool halted =
        phase_ == phase::scoring || (phase_ == phase::training && rounds_->paused());
    if (halted && checkpoints_->lacks(committed_)) checkpoints_->begin(save(), *scores_, actions_);
    checkpoints_->advance(*scores_, actions_);
  }
  const bool scored = scores_->is_decided() || scores_->backlog() == 0;
  if (phase_ == phase::scoring && scored && (result_.cause || !checkpoints_->busy())) end();
}

bool coordinator_state::can_start() const {
  const auto patience = std::max(settings_.timeout, settings_.time_to_return);
  return connected_shards_ == settings_.training.shards && workers_.can_start(elapsed() < patience);
}

owned_policy coordinator_state::make_rounds(const link_totals& links) const {
  const auto& training = settings_.training;
  const auto& resumed = settings_.resumed;
  const auto& stop = settings_.stop;
  auto workers = workers_.for_rounds(model_->hash);
  const round_origin origin{committed_.syncs,
                            committed_.step,
                            committed_.monitor_bytes,
                            resumed && resumed->new_monitor,
                            committed_.statistics,
                            scored_by(scorer::none),
                            resumed ? std::optional(committed_.theta) : std::nullopt,
                            block_map(model_->manifest.layout(), 1).size(),
                            settings_.spent_before.spending};
  if (training.is_auto()) {
    const bool has_length = stop.steps || stop.epochs || stop.time;
    const async_setup setup{training,        settings_.rounds, model_->manifest.layout(),
                            workers_.quorum, links.loopback,   !has_length};
    return owned_policy(std::make_unique<async_rounds>(setup, workers, origin, now_));
  }
  return owned_policy(std::make_unique<lockstep_rounds>(
      training, settings_.rounds, std::move(workers), links.round_trip, workers_.quorum, origin,
      !scored_by(scorer::coordinator)));
}

void coordinator_state::start_training(const link_totals& links) {
  const auto& training = settings_.training;
  const auto& resumed = settings_.resumed;
  rounds_ = make_rounds(links);
  if (!resumed) {
    committed_.theta = rounds_->status().theta;
    committed_.lag = rounds_->lag();
  }
  phase_ = phase::training;
  started_ = now_ - committed_.elapsed;
  time_.open(now_);
  actions_.emplace_back(run_started{resumed.has_value(), committed_.step, committed_.elapsed});
  for (std::uint32_t rank = 0; rank < workers_.entries.size(); ++rank) {
    auto& worker = workers_.entries[rank];
    worker.training = worker.ready.has_value();
    if (worker.training) actions_.emplace_back(start_worker{rank});
    if (!resumed || rank >= resumed->workers.size()) continue;
    if (worker.training && !worker.ready->restored) {
      actions_.emplace_back(node_joined{change_of(worker.name)});
    } else if (!worker.training && worker.was_present) {
      actions_.emplace_back(
          node_left{change_of(worker.name, "it was not back when the run resumed")});
    }
  }
  actions_.emplace_back(to_shards{rounds_->plan()});
  if (scores_->reached()) return stop_training(run_end::target);
  // With this checkpoint, replacing a shard never means waiting for every one of the workers again,
  // and what is trained offline always has a run to return to.
  const bool remote = !std::ranges::all_of(workers_.entries, &worker_entry::local);
  if (remote && (training.shards > 1 || training.is_auto()) && !resumed &&
      checkpoints_->lacks(committed_)) {
    checkpoints_->begin(save(), *scores_, actions_);
  }
  send_plans();
}

void coordinator_state::on_shard(std::uint32_t /*shard*/, shard_ready) { ++ready_shards_; }

void coordinator_state::on_worker(std::uint32_t rank, const monitor_states& states) {
  if (phase_ != phase::training) return;
  if (!(outliers_.has(rank) ? rounds_->on_states(rank, outlier_list::without_drift(states))
                            : rounds_->on_states(rank, states)))
    return;
  send_verdict();
  actions_.emplace_back(rounds_->status());
}

void coordinator_state::send_verdict() {
  const auto latest = rounds_->take_verdict();
  if (!latest) return;
  for (const auto& who : rounds_->plan().members)
    actions_.emplace_back(to_worker{who.rank, *latest});
}

void coordinator_state::on_worker(std::uint32_t rank, const round_report& report) {
  if (phase_ != phase::training) return;
  if (outliers_.has(rank)) {
    follow(rounds_->on_report(rank, outlier_list::without_drift(report, rounds_->statistics())));
  } else {
    follow(rounds_->on_report(rank, report));
  }
  ruin_.on_loss(workers_.entries.at(rank).name, report.loss);
  if (report.async) return time_.on_async_report(report, rounds_->present());
  if (report.round == rounds_->plan().round) time_.on_report(rank, report, now_);
}

void coordinator_state::on_worker(std::uint32_t rank, const unmask_reply& answer) {
  if (phase_ == phase::training) rounds_->on_unmask_reply(rank, &answer);
}

void coordinator_state::on_shard(std::uint32_t shard, const shard_folded& folded) {
  for (const auto rank : outliers_.on_folded(shard, folded)) {
    result_.left_out.push_back(workers_.entries.at(rank).name);
    actions_.emplace_back(
        notice{fmt::format("warning: the updates of \"{}\" are over {:g} times as large as the "
                           "others', and are left out for as long as that lasts; check its data "
                           "and its rate, or raise strategy.outlier_ratio",
                           result_.left_out.back(), settings_.training.outlier_ratio)});
  }
  shard_traffic_[shard] = folded.traffic;
  if (phase_ == phase::training) rounds_->on_folded(folded);
}

void coordinator_state::commit(const link_totals& links) {
  if (out_of_time()) rounds_->wind_down();
  if (checkpoints_->due({.step = rounds_->status().end})) rounds_->request_weights();
  ruin_.on_commit(committed_.step, scores_->result());
  auto round = rounds_->commit(links.round_trip);
  round.elapsed = elapsed();
  if (!settings_.training.is_auto()) time_.commit(round.end - round.start, now_);
  payload averaged;
  constexpr auto kind = static_cast<std::size_t>(layer_kind::normalisation);
  averaged.up[kind] = averaged.down[kind] = {round.statistics_bytes, round.statistics_bytes};
  // The step is that of the shards' weights.
  committed_ = {.syncs = round.number + 1,
                .step = round.kind == round_kind::gradients ? committed_.step : round.end,
                .theta = round.theta,
                .lag = round.lag,
                .residue_norm = round.residue_norm,
                .elapsed = round.elapsed,
                .monitor_bytes = rounds_->monitor_bytes(),
                .wire_bytes = links.wire_bytes,
                .traffic = committed_.traffic + averaged,
                .statistics = rounds_->statistics(),
                .file_bytes = committed_.file_bytes};
  const bool due = scores_->due(round.end) && scores_->backlog() < max_backlog;
  const bool scores = !scored_by(scorer::none) && (rounds_->over() || due) && expect_score();
  // A worker must get the request to save before its plan, which that request would cancel.
  const bool saves =
      checkpoints_->due(committed_) && !rounds_->over() && round.kind != round_kind::gradients;
  if (!saves) send_plans();
  actions_.emplace_back(to_shards{rounds_->plan()});
  if (scores) actions_.emplace_back(to_shards{snapshot_request{}});
  if (saves) {
    checkpoints_->begin(save(), *scores_, actions_);
    send_plans();
  }
  actions_.emplace_back(round);
  if (round.is_lost) {
    actions_.emplace_back(
        notice{fmt::format("warning: round {} could not be unmasked, since too many of its workers "
                           "were lost or sent damaged shares; its steps are lost",
                           round.number + 1)});
  }
  if (!round.leaves_others_behind) return;
  actions_.emplace_back(notice{
      "warning: a script has ended far ahead of others whose data differ, so the model may forget "
      "what it taught; loop until worker.stopped, or set neither stop.steps nor stop.seconds"});
}

void coordinator_state::send_plans() {
  if (const auto* budget = rounds_->budget();
      budget != nullptr && budget->spending() > result_.privacy.spending)
    actions_.emplace_back(result_.privacy = {budget->spending(), budget->noise()});
  for (const auto& who : rounds_->plan().members) {
    if (who.skipped || std::ranges::count(departures_, who.rank) > 0) continue;
    auto plan = rounds_->plan_for(who);
    plan.score = worker_scores_.awaits(plan.round.number, who.rank);
    if (phase_ != phase::training) plan.limit = plan.start;  // It is only for the score.
    actions_.emplace_back(to_worker{who.rank, std::move(plan)});
  }
}

/// False if the last commit has been asked for already. Workers hear of it with their next plans.
bool coordinator_state::expect_score() {
  if (!scores_->expect(committed_)) return false;
  if (!scored_by(scorer::workers)) return true;
  std::map<std::uint32_t, std::string> names;
  for (const auto& who : rounds_->plan().members) {
    const auto& worker = workers_.entries[who.rank];
    if (worker.training && !who.skipped) names[who.rank] = worker.name;
  }
  worker_scores_.open(committed_.syncs, names);
  return true;
}

void coordinator_state::on_shard(std::uint32_t shard, const snapshot_blocks& blocks) {
  if (!scores_) throw protocol_error("it sent model {} before there was one", blocks.round);
  auto model = scores_->receive(shard, blocks);
  if (!model) return;
  if (scored_by(scorer::none)) return scores_->keep(std::move(*model));
  if (scored_by(scorer::workers)) return worker_scores_.on_model(std::move(*model));
  if (!scores_->is_decided()) actions_.emplace_back(evaluate_model{std::move(*model)});
}

void coordinator_state::on_worker(std::uint32_t rank, const worker_score& answer) {
  worker_scores_.on_score(rank, answer);
}

void coordinator_state::on_evaluated(evaluated answer) {
  if (phase_ == phase::ended || scores_->is_decided()) return;
  if (answer.result.samples == 0) return scores_->abandon();
  const auto model = scores_->record(std::move(answer.model), answer.result);
  actions_.emplace_back(model_scored{model});
  if (scores_->reached()) return stop_training(run_end::target);
  if (!std::isfinite(model.loss)) {
    abort(failure{fmt::format("the test loss is NaN at step {}", model.step)});
  } else if (scores_->is_decided()) {
    stop_training(phase_ == phase::training ? run_end::patience : result_.end);
  }
}

void coordinator_state::stop_training(run_end end) {
  phase_ = phase::scoring;
  if (!result_.cause || end == run_end::failure) result_.end = end;
  if (scores_->is_decided() || (end == run_end::failure && committed_.syncs == 0)) return;
  if (!expect_score()) return;
  actions_.emplace_back(to_shards{snapshot_request{}});
  if (scored_by(scorer::workers)) send_plans();
}

void coordinator_state::wind_down(run_end reason) {
  if (phase_ != phase::training || winding_down_) return;
  winding_down_ = reason;
  interrupt_deadline_ = now_ + settings_.timeout;
  rounds_->wind_down();
}

void coordinator_state::end() {
  if (std::exchange(phase_, phase::ended) != phase::ended) actions_.emplace_back(end_run{});
}

committed_model coordinator_state::progress() const {
  auto latest = committed_;
  for (const auto& [shard, counted] : shard_traffic_) latest.traffic = latest.traffic + counted;
  if (rounds_) latest.monitor_bytes = rounds_->monitor_bytes();
  return latest;
}

coordinator_checkpoint coordinator_state::save() const {
  coordinator_checkpoint saved{.committed = committed_,
                               .new_monitor = rounds_ && rounds_->needs_new_monitor(),
                               .privacy_spending = result_.privacy.spending};
  for (const auto& worker : workers_.entries) {
    saved.workers.push_back({worker.name, worker.samples, std::nullopt, worker.training});
  }
  return saved;
}

run_result coordinator_state::result() const {
  auto whole = result_;
  if (scores_) {
    whole.result = scores_->result();
    whole.best = scores_->best();
  }
  if (whole.cause) whole.cause->reason += ruin_.suspicion();
  if (whole.result && !scores_->reached()) {
    if (auto ruin = ruin_.judge(*whole.result)) {
      if (!whole.cause) whole.cause = std::move(ruin);
      whole.end = run_end::failure;
      if (ruin_.sound_model()) whole.result = ruin_.sound_model();
    }
  }
  whole.time = time_.split();
  return whole;
}

}  // namespace covey
