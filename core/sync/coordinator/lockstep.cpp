#include "core/sync/coordinator/lockstep.hpp"

#include <algorithm>
#include <cmath>

#include "core/maths/random.hpp"
#include "core/sync/coordinator/lag.hpp"

namespace covey {

lockstep::lockstep(const training_settings& settings, const round_rules& rules,
                   std::uint64_t epoch_steps, std::optional<double> resumed_theta)
    : settings_(settings), rules_(rules), epoch_steps_(epoch_steps), status_{.theta = rules.theta} {
  if (!rules.tunes_theta) return;
  status_.theta = resumed_theta.value_or(rules.theta);
  tuner_.emplace(rules.theta, status_.theta);
}

std::uint64_t lockstep::longest_round() const {
  if (settings_.strategy == strategy_kind::sync) return 1;
  if (settings_.strategy != strategy_kind::fda) return rules_.period.value_or(epoch_steps_);
  const auto total = settings_.optimizer.total_steps;
  const bool limited = rules_.limits_rounds && total != unlimited_steps;
  return std::min(rules_.max_round.value_or(unlimited_steps),
                  limited ? longest_planned_round(total) : unlimited_steps);
}

std::vector<std::uint32_t> lockstep::choose_members(
    std::uint64_t round, std::vector<std::uint32_t> available,
    const std::vector<std::uint32_t>& remaining) const {
  if (rules_.sample >= 1 || available.empty()) return available;
  // A sample is not drawn again, since a worker learns of a new epoch only from its plan.
  if (!remaining.empty()) return remaining;
  random_stream(settings_.seed, purpose::sampling, round).shuffle(std::span(available));
  const auto wanted = std::lround(rules_.sample * static_cast<double>(available.size()));
  available.resize(std::max(1L, wanted));
  std::ranges::sort(available);
  return available;
}

void lockstep::choose_lag(round_plan& plan, seconds round_trip, seconds slowest_step) const {
  if (settings_.strategy != strategy_kind::fda) return;
  // The slowest worker sets the pace, so it is the one that must not wait.
  plan.lag = rules_.lag.value_or(lag_to_hide(round_trip, slowest_step) +
                                 rules_.state_batch.value_or(1) - 1);
  plan.state_batch = rules_.state_batch.value_or(state_batch_for(plan.lag));
}

void lockstep::begin(const round_plan& plan, const std::vector<member>& members, bool again) {
  status_.step = start_ = plan.start;
  status_.end = plan.limit;
  lag_ = plan.lag;
  has_states_ = !plan.masking || !again;
  if (settings_.strategy == strategy_kind::fda) variance_.emplace(settings_.monitor, plan, members);
  if (again && tuner_) tuner_->skip_gap();
}

std::optional<verdict> lockstep::on_states(std::size_t position, const monitor_states& states,
                                           bool end_soon, instant time) {
  if (!variance_) return std::nullopt;
  variance_->receive(position, states);
  std::optional<verdict> latest;
  while (const auto reading = variance_->next()) {
    status_.step = reading->step;
    status_.variance = reading->estimate;
    if (tuner_ && has_states_) status_.theta = tuner_->observe(*reading, time);
    if (reading->step + lag_ >= status_.end) continue;  // The round ends by then anyway.
    const bool ends =
        end_soon || !(reading->estimate <= status_.theta) || (tuner_ && tuner_->overdue());
    latest = verdict{states.round, reading->step, ends};
    if (!ends) continue;
    status_.end = reading->step + lag_;
    variance_.reset();
    break;
  }
  return latest;
}

void lockstep::commit(seconds pace) {
  if (tuner_) tuner_->close_round(start_, pace);
}

}  // namespace covey
