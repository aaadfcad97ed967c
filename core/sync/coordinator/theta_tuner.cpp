#include "core/sync/coordinator/theta_tuner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace covey {
namespace {

/// Θ stays within this factor of the preset that it starts from.
constexpr double widest_range = 100;

/// The variance grows ever more slowly as training settles, so Θ's extrapolation overshoots.
constexpr double longest_overrun = 1.25;

/// In steps, until the run has shown itself to be longer.
constexpr double least_horizon = 1000;

}  // namespace

double wanted_round_length(double cost, std::uint64_t done) {
  const auto horizon = std::max(least_horizon, 0.4 * static_cast<double>(done));
  return std::max(1.0, std::sqrt(std::max(0.0, cost) * horizon));
}

double theta_tuner::observe(const variance_reading& reading, instant time) {
  if (const auto round = std::exchange(closed_, std::nullopt)) retune(*round, reading, time);
  last_ = reading;
  last_time_ = time;
  return theta_;
}

void theta_tuner::retune(const closed_round& round, const variance_reading& first, instant time) {
  if (round.pace <= seconds::zero() || last_.step <= round.start) return;
  const auto cost = (time - last_time_) / round.pace - static_cast<double>(first.step - last_.step);
  const auto wanted = wanted_round_length(cost, first.step);
  overdue_at_ = static_cast<double>(first.step - 1) + longest_overrun * wanted;
  const auto next = last_.estimate * wanted / static_cast<double>(last_.step - round.start);
  if (std::isfinite(next))
    theta_ = std::clamp(next, initial_ / widest_range, initial_ * widest_range);
}

}  // namespace covey
