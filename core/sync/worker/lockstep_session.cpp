#include "core/sync/worker/lockstep_session.hpp"

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "core/error.hpp"

namespace covey {
namespace {

/// Steps that are left out of the median, while caches fill and plans settle.
constexpr std::uint64_t warm_up_steps = 5;

// A profile costs a few tens of microseconds, so short steps share one.
constexpr seconds profile_interval{0.05};
constexpr std::uint64_t exchanges_per_profile = 8;
constexpr std::uint64_t local_steps_per_profile = 64;

}  // namespace

lockstep_session::lockstep_session(const training_settings& settings, const model_manifest& model,
                                   parameter_store& store, session_inbox& inbox,
                                   session_outbox& outbox, session_options options)
    : settings_(settings),
      options_(std::move(options)),
      store_(store),
      inbox_(inbox),
      outbox_(outbox),
      layout_(model.layout()),
      statistics_(model.size(tensor_role::statistic)),
      timer_(layout_.layers.size(), options_.slowdown, &options_.recorder),
      exchange_(settings, layout_, store, inbox, outbox, timer_, options_.protection,
                options_.samples) {}

state_arrays lockstep_session::saved_arrays() {
  auto all = options_.callbacks->optimizer_arrays();
  all.merge(store_.monitor_memory());
  all[state_part::residue] = exchange_.residue();
  std::erase_if(all, [](const auto& array) { return array.second.empty(); });
  return all;
}

void lockstep_session::restore(worker_state state) {
  if (state.arrays.contains(state_part::direction)) store_.begin_monitoring(true);
  restore_arrays(std::move(state), saved_arrays());
}

bool lockstep_session::begin_step() {
  while (!inbox_.closed()) {
    try {
      if ((in_step_ || step_ < end_) && !inbox_.has_request()) {
        if (!std::exchange(in_step_, true)) start_step();
        if (!options_.by_layer) exchange_.pull_all();
        if (steps_to_recount_ == 0) return true;
        --steps_to_recount_;
        in_step_ = false;
        complete_step();
        continue;
      }
      in_step_ = false;
      std::visit([&](const auto& request) { handle(request); },
                 timer_.wait_for("the next round", [&] { return inbox_.wait_for_request(); }));
    } catch (const step_interrupted&) {
      end_ = step_;
    }
  }
  return false;
}

void lockstep_session::end_step(std::uint64_t samples, double loss) try {
  if (!std::exchange(in_step_, false))
    throw std::logic_error(fmt::format("step {} was ended twice", step_));
  if (!options_.by_layer) timer_.lap(activity::backward, 0);
  check_loss(loss, step_);
  loss_sum_ += loss;
  samples_ += samples;
  trained_steps_ += finished_ ? 0 : 1;
  if (!finished_) state_.clear();
  complete_step();
} catch (const step_interrupted&) {
  end_ = step_;
}

void lockstep_session::complete_step() {
  if (settings_.strategy == strategy_kind::fda) monitor_variance();
  if (step_ == end_) return end_round();
  if (unprofiled_steps_ >= local_steps_per_profile) offer_profile();
}

/// A round that is void is simply sent again, since the gradients are still there.
gradient_outcome lockstep_session::average_gradients(std::uint64_t samples) try {
  while (begin_step()) {
    end_step(samples, 0);
    const auto request = timer_.wait_for("the next round", [&] { return inbox_.peek_request(); });
    const auto* next = std::get_if<round_plan>(&request);
    if (next == nullptr || next->round.number == plan_.round.number) continue;
    uncommitted_ = false;
    exchange_.pull_gradients(*next);
    if (!next->overflow) return gradient_outcome::averaged;
    return exchange_.overflowed() ? gradient_outcome::own_overflow : gradient_outcome::overflow;
  }
  return gradient_outcome::stopped;
} catch (const step_interrupted&) {
  return gradient_outcome::stopped;
}

/// The others may be in the middle of a round, which in lockstep needs this worker's steps too. It
/// counts them without training, and leaves the rounds at the next commit.
void lockstep_session::finish() {
  finished_ = true;
  options_.by_layer = false;
  while (begin_step()) {
    if (settings_.strategy != strategy_kind::fda) step_ = end_;
    end_step(0, 0);
  }
  // With averaged gradients the shards' weights may be far behind, if the run has failed.
  if (!settings_.averages_gradients) store_.roll_back();
}

void lockstep_session::before_forward(std::size_t layer) {
  if (layer > 0) timer_.lap(activity::forward, layer - 1);
  inbox_.throw_if_interrupted();
  exchange_.pull(layer);
}

void lockstep_session::after_forward(double loss) {
  timer_.lap(activity::forward, layout_.layers.size() - 1);
  options_.recorder.work("backward");
  check_loss(loss, step_);
  // A verdict that is here already may make this the last step, whose push can then overlap.
  if (plan_.lag > 0) await_verdict(0);
}

void lockstep_session::after_backward(std::size_t layer) {
  timer_.lap(activity::backward, layer);
  inbox_.throw_if_interrupted();
  if (step_ == end_) exchange_.push(layer, step_);
}

void lockstep_session::handle(const round_plan& plan) {
  const bool keeps_drift =
      options_.keeps_void_steps && has_drift_ && plan.round.number == plan_.round.number;
  commit_or_roll_back(plan.round.number);
  const bool keeps_steps = options_.keeps_void_steps && plan.kind == round_kind::steps &&
                           plan.round.number == plan_.round.number;
  steps_to_recount_ = keeps_steps ? trained_steps_ : 0;
  if (plan.start != step_) last_start_.reset();  // It was left out of some rounds.
  plan_ = plan;
  step_ = plan.start;
  end_ = plan.kind == round_kind::weights ? plan.start : plan.limit;
  exchange_.begin_round(plan);
  if (plan.statistics.size() != statistics_) {
    throw protocol_error("a plan has {} statistics, and the model {}", plan.statistics.size(),
                         statistics_);
  }
  if (steps_to_recount_ == 0) store_.write_statistics(plan.statistics);
  if (plan.score) evaluate();
  if (step_ == end_ && plan.kind != round_kind::weights) {
    exchange_.pull_all();
    return outbox_.send(round_report{plan.round});
  }
  if (auto& protection = exchange_.protection()) protection->begin_round(plan);
  if (settings_.privacy.shared_code && !keeps_drift) exchange_.restore_drift();
  uncommitted_ = has_drift_ = true;
  states_ = {};
  state_.clear();
  if (!keeps_steps) {
    loss_sum_ = 0;
    trained_steps_ = samples_ = 0;
  }
  verdict_waits_ = {};
  busy_before_ = timer_.busy();
  if (plan.kind != round_kind::weights) return;
  exchange_.pull_all();
  end_round();
}

void lockstep_session::handle(const save_request& request) {
  commit_or_roll_back(request.round);
  end_ = step_;
  options_.recorder.work("saving");
  outbox_.save({request.stamp, options_.callbacks->optimizer_updates()}, saved_arrays());
}

void lockstep_session::handle(const unmask_request& request) {
  const auto& protection = exchange_.protection();
  if (!protection || !settings_.privacy.secure)
    throw protocol_error("round {} has no masks", request.round.number);
  outbox_.send(protection->answer(request));
}

/// Keeps the last round's work if the run has moved on to `round`, and otherwise undoes it.
void lockstep_session::commit_or_roll_back(std::uint64_t round) {
  if (!std::exchange(uncommitted_, false)) return;
  if (round != plan_.round.number) {
    exchange_.commit();
    options_.callbacks->commit();
  } else {
    exchange_.roll_back();
    if (options_.keeps_void_steps || plan_.kind != round_kind::steps) return;
    store_.roll_back();
    options_.callbacks->roll_back();
  }
}

/// No later request interrupts this, since the coordinator counts on an answer.
void lockstep_session::evaluate() {
  if (std::exchange(scored_round_, plan_.round.number) == plan_.round.number) return;
  exchange_.pull_all();
  options_.recorder.work("scoring");
  const auto result = timer_.idle([&] { return options_.callbacks->evaluate(); });
  if (inbox_.closed()) throw step_interrupted();
  outbox_.send(worker_score{plan_.round.number, result});
  last_start_.reset();
}

void lockstep_session::start_step() {
  ++step_;
  ++unprofiled_steps_;
  options_.recorder.begin_step(plan_.round.number, step_, step_ == plan_.start + 1);
  const auto started = now();
  if (last_start_ && step_ > warm_up_steps) step_times_.add(started - *last_start_);
  last_start_ = started;
  if (const auto change = inbox_.take_schedule()) {
    exchange_.follow(change->plan);
    outbox_.send(*change);
  }
}

void lockstep_session::monitor_variance() {
  if (step_ == plan_.start + 1) store_.begin_monitoring(plan_.new_monitor);
  const auto size = state_size(settings_.monitor);
  if (state_.empty()) {
    state_.resize(size);
    store_.measure_drift(state_);
  }
  if (states_.values.empty()) states_ = {plan_.round, step_};
  states_.finished = finished_;
  states_.values.insert(states_.values.end(), state_.begin(), state_.end());
  timer_.lap(activity::monitor, 0);
  if (states_.values.size() >= plan_.state_batch * size) send_states();

  if (step_ == end_ || step_ <= plan_.start + plan_.lag) return;
  const auto asked = now();
  await_verdict(step_ - plan_.lag);
  verdict_waits_ += now() - asked;
}

void lockstep_session::await_verdict(std::uint64_t step) {
  const auto latest =
      timer_.wait_for("a verdict", [&] { return inbox_.wait_for_verdict(plan_.round, step); });
  if (latest.synchronise) end_ = latest.step + plan_.lag;
}

void lockstep_session::send_states() {
  if (states_.values.empty()) return;
  if (const auto& protection = exchange_.protection())
    protection->protect(states_, state_size(settings_.monitor));
  outbox_.send(std::exchange(states_, {}));
}

void lockstep_session::end_round() {
  send_states();
  if (trained_steps_ > 0 || settings_.privacy.shared_code || plan_.kind == round_kind::weights) {
    exchange_.push(0, step_);
  } else if (plan_.kind == round_kind::steps) {
    exchange_.push_zeros();
  }
  options_.recorder.end_round();
  const auto steps = static_cast<double>(std::max<std::uint64_t>(trained_steps_, 1));
  const auto busy = timer_.busy() - busy_before_;
  round_report report{.round = plan_.round,
                      .loss = loss_sum_ / steps,
                      .busy = busy / steps,
                      .pace = (busy + verdict_waits_) / steps,
                      .residue_norm = exchange_.residue_norm(),
                      .statistics = store_.read_statistics(),
                      .download = exchange_.download_waits(),
                      .samples = samples_,
                      .finished = finished_,
                      .overflow = exchange_.overflowed(),
                      .steps = trained_steps_};
  if (const auto& protection = exchange_.protection()) protection->protect(report);
  outbox_.send(report);
  offer_profile();
}

void lockstep_session::offer_profile() {
  const auto began = now();
  if (unprofiled_steps_ < exchanges_per_profile && began < last_profile_ + profile_interval) return;
  const auto cpu_began = thread_cpu_time();
  const bool every_step = plan_.limit == plan_.start + 1 && step_ < settings_.optimizer.total_steps;
  step_profile profile{
      .step = step_,
      .epoch = step_ * settings_.batch / options_.samples,
      .layers = exchange_.sizes(),
      .monitor = timer_.mean(activity::monitor, 0),
      .exchanges_every_step = every_step || settings_.strategy == strategy_kind::sync};
  profile.waits_every_step =
      profile.exchanges_every_step || (settings_.strategy == strategy_kind::fda && plan_.lag == 0);
  for (std::size_t at = 0; at < profile.layers.size(); ++at) {
    profile.layers[at].unpack = timer_.mean(activity::unpack, at);
    profile.layers[at].forward = timer_.mean(activity::forward, at);
    profile.layers[at].backward = timer_.mean(activity::backward, at);
    profile.layers[at].pack = timer_.mean(activity::pack, at);
  }
  timer_.forget();
  outbox_.send(std::move(profile));
  unprofiled_steps_ = 0;
  last_profile_ = began;
  profiling_time_ += thread_cpu_time() - cpu_began;
}

}  // namespace covey
