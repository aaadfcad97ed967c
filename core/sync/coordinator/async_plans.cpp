#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/sync/coordinator/async_rounds.hpp"

// A commit without lockstep, and the plans for the round that follows it.

namespace covey {
namespace {

/// A worker waits once it has gone this many rounds without handing in an update.
constexpr double longest_lead = 16;
/// Where all must stay near the slowest, they may be this many rounds ahead of it.
constexpr double paced_lead = 4;
constexpr double states_per_round = 4;

/// A worker is sent nothing more while this many whole models' worth are on their way to it.
constexpr std::size_t longest_backlog = 4;

/// The part of an update's deviation from the mean that one round's correction takes up. Much more
/// adds noise, and then oscillates.
constexpr float correction_gain = 0.05F;
/// A few steps that stand for many add noise.
constexpr double most_update_scale = 4;

/// Keeps the sum over all workers from overflowing.
constexpr std::uint64_t most_steps_left = std::uint64_t{1} << 40;

std::size_t tensors_in(const model_layout& layout) {
  std::size_t count = 0;
  for (const auto& layer : layout.layers) count += layer.tensors.size();
  return count;
}

std::size_t last_tensor_size(const model_layout& layout) {
  return layout.layers.empty() ? 0 : layout.layers.back().tensors.back().size;
}

std::uint64_t whole_steps(double steps) { return std::max(1LL, std::llround(steps)); }

}  // namespace

async_rounds::async_rounds(const async_setup& setup, const std::vector<round_worker>& workers,
                           const round_origin& origin, instant time)
    : setup_(setup),
      tuner_(setup.training, setup.rules, block_map(setup.layout, 1), setup.loopback),
      agreement_(setup.layout.size()),
      head_agreement_(last_tensor_size(setup.layout)),
      sums_(origin.statistics.size(), tensors_in(setup.layout)),
      statistics_(origin.statistics),
      monitor_bytes_(origin.monitor_bytes),
      now_(time),
      plan_{.start = origin.step} {
  for (const auto& each : workers) {
    workers_.push_back({each});
    if (each.step > seconds::zero()) workers_.back().steps_per_second = 1 / each.step.count();
    present_ += each.present ? 1 : 0;
    restores_ = restores_ || each.trained_offline;
  }
  active_ = present_;
  over_ = origin.step >= setup.training.optimizer.total_steps && !restores_;
  open(origin.number);
}

round_record async_rounds::commit(seconds round_trip) {
  over_ = active_ == 0;
  round_record record{.number = plan_.round.number,
                      .start = plan_.start,
                      .loss = sums_.loss(),
                      .variance = round_.variance,
                      .theta = tuner_.settings().theta,
                      .residue_norm = sums_.residue_norm(),
                      .statistics_bytes = sums_.reports() * statistics_.size() * sizeof(float)};
  sums_.average_statistics(statistics_);
  if (tuner_.settings().correction) sums_.update_gradient_scales(gradient_scales_);
  sums_.clear();
  count_steps();
  const auto shown = evidence(round_trip);
  if (!restores_ && !stopping_ && !over_) tuner_.observe(shown);

  for (const auto rank : awaited_) workers_[rank].late = true;
  committed_step_ = *plan_.step;
  const bool exact = std::exchange(restores_, false) || over_;
  open(record.number + 1);
  plan_.step->bits = exact ? exact_bits : tuner_.settings().download_bits;
  record.end = plan_.start;
  record.pace = shown.step;
  record.leaves_others_behind = ends_far_ahead();
  record.choices = tuner_.take_choices();
  return record;
}

/// True once at most.
bool async_rounds::ends_far_ahead() {
  if (!tuner_.settings().correction || stopping_ || over_) return false;
  const auto far = slowest_step_ + whole_steps(2 * paced_lead * tuner_.settings().round);
  const auto is_ahead = [&](const auto& one) { return one.finished && one.position() > far; };
  return std::ranges::any_of(workers_, is_ahead) && !std::exchange(ended_ahead_, true);
}

round_evidence async_rounds::evidence(seconds round_trip) {
  if (round_.half_in && !restores_)
    time_to_half_ += (*round_.half_in - *round_.closed - time_to_half_) / 3;
  const auto total = setup_.training.optimizer.total_steps;
  round_evidence shown{.steps = round_.length,
                       .variance = round_.variance,
                       .workers = active_,
                       .steps_left = total - std::min(total, plan_.start),
                       .drifts = agreement_.close_round(),
                       .head = head_agreement_.close_round()};
  seconds upload{};
  seconds download{};
  for (const auto& worker : workers_) {
    if (!worker.is_active()) continue;
    shown.coding += worker.coding / active_;
    upload = std::max(upload, worker.upload.time());
    download = std::max(download, worker.download.time());
    shown.upload_seconds_per_byte =
        std::max(shown.upload_seconds_per_byte, worker.upload.seconds_per_byte());
    shown.download_seconds_per_byte =
        std::max(shown.download_seconds_per_byte, worker.download.seconds_per_byte());
  }
  shown.latency = std::max(time_to_half_, upload + round_trip) + download;
  if (steps_per_second_ > 0) shown.step = seconds(1 / steps_per_second_);
  return shown;
}

/// The last step is counted only with the final model, so that no other has its number.
void async_rounds::count_steps() {
  const auto total = setup_.training.optimizer.total_steps;
  const auto counted = std::max<std::uint64_t>(
      1,
      std::ranges::count_if(workers_, [](const auto& one) { return one.delivered.has_value(); }));
  const auto most = std::max(total - (over_ ? 0 : 1), plan_.start) - plan_.start;
  const auto steps = std::min((spare_steps_ + (over_ ? counted / 2 : 0)) / counted, most);
  plan_.start += steps;
  spare_steps_ -= std::min(spare_steps_, steps * counted);
}

void async_rounds::open(std::uint64_t number) {
  const auto& chosen = tuner_.settings();
  round_ = {.state_sum = std::vector<double>(state_size(setup_.training.monitor))};
  plan_.round.number = number;
  choose_members(number);
  choose_allowances();
  const auto& fixed = setup_.rules.fixed;
  // What is still to come may be the last, or only that of stragglers.
  const bool ends = stopping_ || std::ranges::any_of(workers_, [](const auto& one) {
                      return one.finished && one.weight > 0;
                    });
  plan_.step = server_step{
      exact_bits, static_cast<float>(ends ? fixed.server_rate.value_or(1) : chosen.server_rate),
      static_cast<float>(ends ? fixed.server_momentum.value_or(0) : chosen.server_momentum)};
  if (restores_) plan_.step = server_step{exact_bits};
  awaited_.clear();
  for (auto& who : plan_.members) {
    const auto& worker = workers_[who.rank];
    who.weight = static_cast<float>(worker.weight) * update_scale(worker);
    if (!who.skipped && (!worker.late || stopping_ || over_)) awaited_.insert(who.rank);
  }
  if (stopping_ || restores_) close();
}

void async_rounds::choose_members(std::uint64_t number) {
  const auto backlog = longest_backlog * tuner_.update_bytes(exact_bits) /
                       tuner_.update_bytes(tuner_.settings().download_bits);
  slowest_step_ = unlimited_steps;
  plan_.members.clear();
  for (std::uint32_t rank = 0; rank < workers_.size(); ++rank) {
    auto& worker = workers_[rank];
    if (!worker.present) continue;
    const bool is_new = !worker.delivered;
    if (is_new) worker.first_step = plan_.start;
    const bool follows = is_new ? worker.holds_model : worker.delivered == number - 1;
    worker.behind = worker.behind || (!is_new && *worker.delivered > worker.held + backlog);
    const bool skipped = !over_ && (worker.finished || worker.behind);
    if (!skipped) worker.delivered = number;
    if (!skipped && (is_new || !follows)) worker.held = number;  // Its backlog begins anew.
    if (!is_new) worker.close_round();
    worker.state.clear();
    worker.later_steps = 0;
    worker.in_round = false;
    if (worker.is_active()) slowest_step_ = std::min(slowest_step_, worker.position());
    plan_.members.push_back({rank, 0, !follows || over_, worker.incarnation, skipped});
  }

  // One that has finished keeps its weight until the others have caught up with it. Otherwise the
  // last to finish would have the final say.
  double samples = 0;
  for (auto& worker : workers_) {
    const bool counts = worker.is_active() || (worker.present && worker.position() > slowest_step_);
    worker.weight = counts ? static_cast<double>(worker.samples) : 0;
    samples += worker.weight;
  }
  for (auto& worker : workers_) worker.weight /= std::max(samples, 1.0);
}

void async_rounds::choose_allowances() {
  pacer_.reset();
  double rates = 0;
  double timed = 0;
  steps_per_round_ = 0;
  std::uint64_t promised = spare_steps_;
  const bool paces = setup_.ends_with_scripts && tuner_.settings().correction && !restores_;
  for (const auto& who : plan_.members) {
    const auto& worker = workers_[who.rank];
    promised += worker.unfolded_steps;
    if (!worker.is_active()) continue;
    rates += worker.steps_per_second;
    steps_per_round_ += worker.steps_per_round / active_;
    timed += worker.steps_per_second > 0 ? 1 : 0;
    if (paces && (!pacer_ || worker.position() < workers_[*pacer_].position())) pacer_ = who.rank;
  }
  if (timed > 0) steps_per_second_ = rates / timed;

  if (pacer_) {
    tuner_.explain("pacing", true,
                   "the sites' data differ, and with no limit of steps or time the slowest would "
                   "end the run alone");
    const auto& slowest = workers_[*pacer_];
    if (slowest.steps_per_second > 0) steps_per_second_ = slowest.steps_per_second;
    const auto furthest = slowest.position() + whole_steps(paced_lead * tuner_.settings().round);
    for (auto& worker : workers_)
      worker.allowance = furthest - std::min(furthest, worker.first_step);
    return;
  }
  const auto total = setup_.training.optimizer.total_steps;
  const auto left = std::min(total - std::min(total, plan_.start), most_steps_left) * present_;
  stopping_ = stopping_ || (left <= promised && !over_ && present_ > 0);
  allow_steps(workers_, left - std::min(left, promised));
}

double async_rounds::step_share(const async_worker& worker) const {
  if (pacer_ || worker.steps_per_second <= 0 || steps_per_second_ <= 0) return 1;
  return steps_per_second_ / worker.steps_per_second;
}

/// Where the data differ, a site counts by its data and not by its speed.
float async_rounds::update_scale(const async_worker& worker) const {
  if (!tuner_.settings().correction || restores_ || stopping_ || worker.steps_per_round <= 0)
    return 1;
  return static_cast<float>(std::min(steps_per_round_ / worker.steps_per_round, most_update_scale));
}

round_plan async_rounds::plan_for(const member& who) const {
  const auto& worker = workers_[who.rank];
  const auto& rules = setup_.rules;
  const auto& chosen = tuner_.settings();
  const auto own_round = chosen.round / step_share(worker);
  auto lead = rules.tunes_theta && !restores_
                  ? whole_steps(longest_lead * std::max(own_round, chosen.round))
                  : unlimited_steps;
  if (rules.period || rules.max_round) {
    lead =
        std::min(rules.period.value_or(unlimited_steps), rules.max_round.value_or(unlimited_steps));
  }
  async_plan details{.download = over_        ? download_kind::final
                                 : !who.stale ? download_kind::change
                                 : restores_  ? download_kind::resumed
                                              : download_kind::whole,
                     .allowance = worker.allowance,
                     .lead = lead,
                     .step_share = step_share(worker),
                     .update_scale = update_scale(worker),
                     .bits = restores_ ? exact_bits : chosen.bits,
                     .corrects = chosen.correction,
                     .mean_per_change = (1 - committed_step_.momentum) / committed_step_.rate,
                     .correction_gains = gradient_scales_};
  for (auto& gain : details.correction_gains) gain *= correction_gain;
  return {.round = plan_.round,
          .start = plan_.start,
          .limit = plan_.start,
          .state_batch = rules.state_batch.value_or(whole_steps(own_round / states_per_round)),
          .pull = plan_.round.number > 0 || who.stale,
          .statistics = statistics_,
          .async = std::move(details)};
}

}  // namespace covey
