#include "core/sync/worker/replica.hpp"

#include <fmt/core.h>

#include <cmath>
#include <stdexcept>
#include <utility>

#include "core/error.hpp"
#include "core/maths/random.hpp"

namespace covey {
namespace {

/// Steps that are left out of the median, while caches fill and plans settle.
constexpr std::uint64_t warm_up_steps = 5;

// A profile costs a few tens of microseconds, so short steps share one.
constexpr seconds profile_interval{0.05};
constexpr std::uint64_t exchanges_per_profile = 8;
constexpr std::uint64_t local_steps_per_profile = 64;

}  // namespace

replica::replica(const training_settings& settings, std::uint32_t rank, double slowdown,
                 workbench& bench, replica_inbox& inbox, replica_outbox& outbox,
                 step_recorder recorder)
    : settings_(settings),
      rank_(rank),
      bench_(bench),
      layers_(bench.layout().layers.size()),
      inbox_(inbox),
      outbox_(outbox),
      recorder_(std::move(recorder)),
      timer_(layers_, slowdown, &recorder_),
      exchange_(settings, bench.layout(), bench.model(), inbox, outbox, timer_) {
  if (settings.strategy != strategy_kind::sync) {
    optimizer_.emplace(settings.optimizer, bench.layout().size());
    committed_ = optimizer_->state();
  }
}

state_arrays replica::arrays() {
  state_arrays all{{state_part::first_moment, committed_.first_moment},
                   {state_part::second_moment, committed_.second_moment},
                   {state_part::residue, exchange_.residue()}};
  if (const auto memory = monitor_ ? monitor_->memory() : std::vector<std::span<float>>();
      !memory.empty()) {
    all[state_part::monitor_model] = memory.at(0);
    all[state_part::direction] = memory.at(1);
  }
  std::erase_if(all, [](const auto& array) { return array.second.empty(); });
  return all;
}

void replica::restore(worker_state state) {
  if (state.arrays.contains(state_part::direction)) {
    monitor_ = make_monitor(settings_.monitor, exchange_.global(), settings_.seed);
  }
  for (const auto& [part, values] : arrays()) {
    const auto& saved = state.arrays[part];
    if (saved.size() != values.size()) throw protocol_error("its saved state is of another job");
    std::ranges::copy(saved, values.begin());
  }
  committed_.updates = state.updates;
  if (optimizer_) optimizer_->state() = committed_;
}

void replica::run() {
  try {
    for (;;) {
      const auto order = timer_.wait_for("the next round", [&] { return inbox_.wait_for_order(); });
      std::visit([&](const auto& each) { obey(each); }, order);
    }
  } catch (const run_stopped&) {
    return;
  }
}

void replica::obey(const round_plan& plan) {
  settle(plan.round.number);
  plan_ = plan;
  try {
    train_round();
  } catch (const round_superseded&) {
    states_ = {};
  }
}

void replica::obey(const save_request& order) {
  settle(order.round);
  recorder_.work("saving");
  outbox_.save({order.stamp, committed_.updates}, arrays());
}

/// Keeps the last round's work if the run has moved on to `round`, and otherwise undoes it.
void replica::settle(std::uint64_t round) {
  if (!std::exchange(unsettled_, false)) return;
  if (round != plan_.round.number) {
    exchange_.commit();
    if (optimizer_) committed_ = optimizer_->state();
  } else {
    exchange_.roll_back();
    if (optimizer_) optimizer_->state() = committed_;
  }
}

void replica::take_statistics() {
  const auto own = bench_.model().statistics();
  if (plan_.statistics.size() != own.size()) throw protocol_error("a plan is for another model");
  std::ranges::copy(plan_.statistics, own.begin());
}

/// No later order cuts this short, since the coordinator counts on an answer.
void replica::score_model() {
  if (std::exchange(scored_round_, plan_.round.number) == plan_.round.number) return;
  exchange_.pull(layers_ - 1);
  recorder_.work("scoring");
  const auto result = timer_.idle([&] { return bench_.test([&] { return inbox_.closed(); }); });
  if (inbox_.closed()) throw run_stopped();
  outbox_.send(worker_score{plan_.round.number, result});
  last_start_.reset();
}

void replica::train_round() {
  if (plan_.start != step_) last_start_.reset();  // It sat out some rounds.
  step_ = plan_.start;
  end_ = plan_.limit;
  exchange_.begin_round(plan_);
  take_statistics();
  if (plan_.score) score_model();
  if (step_ == end_) {
    exchange_.pull(layers_ - 1);
    return outbox_.send(round_report{plan_.round});
  }

  unsettled_ = true;
  loss_sum_ = 0;
  verdict_waits_ = {};
  const auto busy_before = timer_.busy();
  while (step_ < end_) take_step();
  send_states();
  exchange_.push(0, step_);
  recorder_.end_round();

  const auto steps = static_cast<double>(end_ - plan_.start);
  const auto busy = timer_.busy() - busy_before;
  const auto statistics = bench_.model().statistics();
  outbox_.send(round_report{.round = plan_.round,
                            .loss = loss_sum_ / steps,
                            .busy = busy / steps,
                            .pace = (busy + verdict_waits_) / steps,
                            .residue_norm = exchange_.residue_norm(),
                            .statistics = {statistics.begin(), statistics.end()},
                            .download = exchange_.download_waits()});
  offer_profile();
}

void replica::take_step() {
  ++step_;
  ++unprofiled_steps_;
  recorder_.begin_step(plan_.round.number, step_, step_ == plan_.start + 1);
  const auto started = now();
  if (last_start_ && step_ > warm_up_steps) step_times_.add(started - *last_start_);
  last_start_ = started;
  if (const auto change = inbox_.take_schedule()) {
    exchange_.follow(change->plan);
    outbox_.send(*change);
  }

  if (optimizer_) optimizer_->begin_step(step_);
  const auto noise = random_stream(settings_.seed, purpose::dropout, rank_, step_).next();
  loss_sum_ += bench_.model().step(bench_.batches().at(step_ - 1), noise, *this);
  if (settings_.strategy == strategy_kind::fda) watch_variance();
  if (step_ < end_ && unprofiled_steps_ >= local_steps_per_profile) offer_profile();
}

void replica::watch_variance() {
  if (step_ == plan_.start + 1 && (!monitor_ || plan_.new_monitor)) {
    monitor_ = make_monitor(settings_.monitor, exchange_.global(), settings_.seed);
  } else if (step_ == plan_.start + 1) {
    monitor_->begin_round(exchange_.global());
  }
  const auto size = state_size(settings_.monitor);
  if (states_.values.empty()) states_ = {plan_.round, step_};
  states_.values.resize(states_.values.size() + size);
  monitor_->measure(bench_.model().parameters(), exchange_.global(),
                    std::span(states_.values).last(size));
  timer_.lap(activity::monitor, 0);
  if (states_.values.size() >= plan_.state_batch * size) send_states();

  if (step_ == end_ || step_ <= plan_.start + plan_.lag) return;
  const auto asked = now();
  heed_verdict(step_ - plan_.lag);
  verdict_waits_ += now() - asked;
}

void replica::heed_verdict(std::uint64_t step) {
  const auto ruling =
      timer_.wait_for("a verdict", [&] { return inbox_.wait_for_verdict(plan_.round, step); });
  if (ruling.synchronise) end_ = ruling.step + plan_.lag;
}

void replica::send_states() {
  if (!states_.values.empty()) outbox_.send(std::exchange(states_, {}));
}

void replica::offer_profile() {
  const auto began = now();
  if (unprofiled_steps_ < exchanges_per_profile && began < last_profile_ + profile_interval) return;
  const auto cpu_began = thread_cpu_time();
  const bool every_step = plan_.limit == plan_.start + 1 && step_ < settings_.optimizer.total_steps;
  step_profile profile{
      .step = step_,
      .epoch = step_ * settings_.batch / bench_.samples(),
      .layers = exchange_.sizes(),
      .monitor = timer_.mean(activity::monitor, 0),
      .exchanges_every_step = every_step || settings_.strategy == strategy_kind::sync};
  profile.waits_every_step = profile.exchanges_every_step || (monitor_ && plan_.lag == 0);
  for (std::size_t at = 0; at < layers_; ++at) {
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

void replica::before_forward(std::size_t layer) {
  if (layer > 0) timer_.lap(activity::forward, layer - 1);
  inbox_.throw_if_overtaken();
  exchange_.pull(layer);
}

void replica::after_loss(float loss) {
  timer_.lap(activity::forward, layers_ - 1);
  recorder_.work("backward");
  if (!std::isfinite(loss)) {
    throw std::runtime_error(fmt::format("the loss is {} at step {}; try a lower optimizer.rate",
                                         std::isnan(loss) ? "NaN" : "infinite", step_));
  }
  // A verdict that is here already may make this the last step, whose push can then overlap.
  if (monitor_ && plan_.lag > 0) heed_verdict(0);
}

void replica::after_backward(std::size_t layer) {
  if (optimizer_) {
    const auto& range = bench_.layout().layers[layer].parameters;
    optimizer_->update(range.offset, range.of(bench_.model().parameters()),
                       range.of(bench_.model().gradients()));
  }
  timer_.lap(activity::backward, layer);
  inbox_.throw_if_overtaken();
  if (step_ == end_) exchange_.push(layer, step_);
}

}  // namespace covey
