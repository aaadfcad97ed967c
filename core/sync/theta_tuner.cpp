#include "core/sync/theta_tuner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace covey {
namespace {

/// The variance grows ever more slowly as training settles, so a far extrapolation overshoots.
constexpr double largest_move = 3;

/// Θ stays within this factor of the preset that it starts from.
constexpr double widest_range = 30;

}  // namespace

double wanted_round_length(double cost, double horizon) {
  return std::max(1.0, std::sqrt(std::max(0.0, cost) * horizon));
}

theta_tuner::theta_tuner(double initial, std::uint64_t epoch_steps)
    : initial_(initial), theta_(initial), epoch_steps_(epoch_steps) {}

double theta_tuner::observe(const variance_reading& reading, instant time) {
  if (const auto round = std::exchange(closed_, std::nullopt);
      round && round->pace > seconds::zero() && last_.step > round->start) {
    const auto cost =
        (time - last_time_) / round->pace - static_cast<double>(reading.step - last_.step);
    const auto wanted = wanted_round_length(cost, static_cast<double>(epoch_steps_));
    const auto next = last_.estimate * wanted / static_cast<double>(last_.step - round->start);
    if (std::isfinite(next)) {
      theta_ = std::clamp(std::clamp(next, theta_ / largest_move, theta_ * largest_move),
                          initial_ / widest_range, initial_ * widest_range);
    }
  }
  last_ = reading;
  last_time_ = time;
  return theta_;
}

void theta_tuner::close_round(std::uint64_t start, seconds pace) { closed_ = {start, pace}; }

}  // namespace covey
