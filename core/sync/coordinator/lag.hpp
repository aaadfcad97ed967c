#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/units.hpp"

namespace covey {

/// Bounds what the coordinator holds of the states of a worker that runs ahead.
inline constexpr std::uint32_t max_lag = 1000;

/// That many sketches still fit in one message.
inline constexpr std::uint32_t max_state_batch = 200;

/// The lag that hides a round trip. A fifth of it is spent on filling a batch of states, and what
/// is left over absorbs jitter.
inline std::uint32_t lag_to_hide(seconds round_trip, seconds step) {
  if (round_trip <= seconds::zero() || step <= seconds::zero()) return 0;
  return static_cast<std::uint32_t>(std::min<double>(max_lag, std::ceil(1.6 * round_trip / step)));
}

inline std::uint32_t state_batch_for(std::uint32_t lag) { return std::max(1U, lag / 5); }

}  // namespace covey
