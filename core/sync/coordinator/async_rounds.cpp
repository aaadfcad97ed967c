#include "core/sync/coordinator/async_rounds.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace covey {
namespace {

// Where Θ is chosen, the variance may end a round between these parts of its wanted length.
constexpr double earliest_end = 0.6;
constexpr double latest_end = 1.4;

/// The grace is half a round, and at least the time for which a busy machine may hold a thread up.
constexpr seconds shortest_grace{0.02};

}  // namespace

async_worker& async_rounds::worker_at(std::uint32_t rank) {
  if (rank >= workers_.size() || !workers_[rank].delivered) {
    throw protocol_error("it is not in round {}", plan_.round.number);
  }
  return workers_[rank];
}

round_change async_rounds::leave(std::uint32_t rank) {
  const bool was_paused = paused();
  auto& worker = workers_.at(rank);
  weigh_state(worker, -1);
  active_ -= worker.is_active() ? 1 : 0;
  --present_;
  worker = {{.present = false}};
  std::erase_if(plan_.members, [&](const auto& who) { return who.rank == rank; });
  stop_awaiting(rank);
  close();  // The next plan shares out its weight and its steps.
  return paused() && !was_paused ? round_change::pause : round_change::none;
}

round_change async_rounds::join(std::uint32_t rank, const round_worker& worker) {
  if (rank >= workers_.size()) workers_.resize(rank + 1, {{.present = false}});
  workers_[rank] = {worker};
  workers_[rank].holds_model = false;
  ++present_;
  ++active_;
  round_.model_wanted = true;
  close();
  return round_change::none;
}

void async_rounds::hear_from(std::uint32_t rank, std::uint64_t version) {
  auto& worker = workers_[rank];
  if (version > worker.delivered) throw protocol_error("it was never sent model {}", version);
  worker.held = std::max(worker.held, version);
  if (version != worker.delivered) return;
  if (std::exchange(worker.behind, false)) {
    round_.model_wanted = true;
    close();
  } else if (version == plan_.round.number && std::exchange(worker.late, false)) {
    if (worker.is_active() && !worker.in_round) awaited_.insert(rank);
  }
}

void async_rounds::weigh_state(const async_worker& worker, int sign) {
  if (worker.state.empty()) return;
  for (std::size_t at = 0; at < worker.state.size(); ++at) {
    round_.state_sum[at] += sign * worker.weight * worker.state[at];
  }
  round_.weights += sign * worker.weight;
  round_.steps += sign * worker.later_steps;
  round_.heard += sign;
}

bool async_rounds::on_states(std::uint32_t rank, const monitor_states& states) {
  auto& worker = worker_at(rank);
  if (states.values.size() != round_.state_sum.size()) {
    throw protocol_error("{} values are no monitor state", states.values.size());
  }
  monitor_bytes_ += states.values.size() * sizeof(float);
  hear_from(rank, states.round.number);
  const bool current = states.round == plan_.round && !worker.in_round &&
                       !worker.update_under_way(setup_.training.shards);
  if (!current || round_.closed) return false;

  weigh_state(worker, -1);
  worker.state = states.values;
  worker.later_steps = states.first_step;
  weigh_state(worker, 1);
  // Near the end, what is left is shared out again as soon as one has used up its part.
  const bool waits =
      worker.later_steps > 0 && worker.reported_steps + worker.later_steps >= worker.allowance;
  if (waits && !pacer_) close();
  if (2 * std::size_t{round_.heard} < awaited_.size() && !pacer_) return false;

  auto mean = round_.state_sum;
  for (auto& value : mean) value /= round_.weights;
  round_.variance = variance_estimate(setup_.training.monitor, mean);
  const auto before =
      std::exchange(round_.length, pacer_ ? static_cast<double>(workers_[*pacer_].later_steps)
                                          : static_cast<double>(round_.steps) / round_.heard);
  if (is_long_enough() || (waits && pacer_ == rank)) close();
  return std::floor(round_.length) > std::floor(before);
}

bool async_rounds::is_long_enough() const {
  const auto& rules = setup_.rules;
  const auto& chosen = tuner_.settings();
  const bool drifted = !(round_.variance <= chosen.theta);
  if (!rules.tunes_theta) return drifted;
  if (rules.period) return false;  // The workers count it themselves.
  return round_.length >= (drifted ? earliest_end : latest_end) * chosen.round;
}

void async_rounds::close() {
  if (!round_.closed) round_.closed = now_;
}

void async_rounds::wind_down() {
  if (std::exchange(stopping_, true) || over_) return;
  for (const auto& who : plan_.members) {
    const auto& worker = workers_[who.rank];
    if (!who.skipped && worker.is_active() && !worker.in_round) awaited_.insert(who.rank);
  }
  close();
  round_.asked = false;
}

std::optional<verdict> async_rounds::take_verdict() {
  if (!round_.closed || over_ || std::exchange(round_.asked, true)) return std::nullopt;
  return verdict{plan_.round, status().step, true, stopping_};
}

round_change async_rounds::on_report(std::uint32_t rank, const round_report& report) {
  auto& worker = worker_at(rank);
  if (over_) {
    if (report.round == plan_.round) awaited_.erase(rank);
    return round_change::none;
  }
  sums_.add(report, worker.weight);
  // If it has not been asked, it has finished, or taken all the steps that a round may have.
  if (!worker.late && report.round == plan_.round) close();
  hear_from(rank, report.round.number);
  if (!report.finished) {
    agreement_.add(rank, worker.weight, report.steps, report.async->sketch);
    head_agreement_.add(rank, worker.weight, report.steps, report.async->head_sketch);
  }
  weigh_state(worker, -1);
  worker.state.clear();
  worker.take_report(report, now_);
  take_update(rank);
  return round_change::none;
}

void async_rounds::on_folded(const shard_folded& folded) {
  if (folded.rank >= workers_.size()) return;
  auto& worker = workers_[folded.rank];
  if (!worker.present || worker.incarnation != folded.incarnation) return;
  ++worker.folds;
  worker.folded_round = std::max(worker.folded_round, folded.round.number);
  take_update(folded.rank);
}

/// Once its report and all the shards' answers are in.
void async_rounds::take_update(std::uint32_t rank) {
  auto& worker = workers_[rank];
  if (worker.update_under_way(setup_.training.shards)) return;
  spare_steps_ += std::exchange(worker.unfolded_steps, 0);
  if (!worker.finishing && !restores_)
    worker.upload.add(now_ - worker.reported_at, worker.sent_bytes);
  if (worker.finishing && !std::exchange(worker.finished, true)) --active_;
  if (worker.finished || pacer_ == rank) close();
  // The shards may have had it all before the commit that the coordinator made without it.
  if (worker.folded_round < plan_.round.number && !worker.finished) return;
  worker.late = false;
  if (!std::exchange(worker.in_round, true)) ++round_.updates;
  stop_awaiting(rank);
}

void async_rounds::stop_awaiting(std::uint32_t rank) {
  awaited_.erase(rank);
  if (round_.closed && !round_.half_in &&
      round_.updates >= std::max<std::size_t>(1, awaited_.size())) {
    round_.half_in = now_;
  }
}

bool async_rounds::complete() const {
  if (over_) return awaited_.empty();
  if (paused()) return false;
  if (awaited_.empty()) return round_.updates > 0 || round_.model_wanted || active_ == 0;
  // Before the first commit, the shards need enough updates to tell an outlier.
  if (setup_.training.outlier_ratio > 0 && plan_.round.number == 0 &&
      present_ >= updates_to_compare && round_.updates < updates_to_compare)
    return false;
  if (!round_.half_in || stopping_ || restores_) return false;
  const seconds half_a_round{steps_per_second_ > 0 ? tuner_.settings().round / steps_per_second_ / 2
                                                   : 0};
  return now_ > *round_.half_in +
                    std::max({shortest_grace, half_a_round, *round_.half_in - *round_.closed});
}

round_status async_rounds::status() const {
  const auto step = std::min(plan_.start + static_cast<std::uint64_t>(round_.length),
                             setup_.training.optimizer.total_steps);
  return {step, step, round_.variance, tuner_.settings().theta};
}

}  // namespace covey
