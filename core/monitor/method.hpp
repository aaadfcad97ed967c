#pragma once

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <stdexcept>

#include "core/monitor/monitor.hpp"

namespace covey {

/// What a kind of monitor provides.
struct monitor_method {
  std::size_t state_size;

  /// Estimates a lower bound on |mean u|^2 from the mean state.
  double (*mean_drift_lower_bound)(std::span<const double> mean_state);

  std::unique_ptr<monitor> (*make)(std::span<const float> initial_global, std::uint64_t seed);
};

extern const monitor_method linear_method;
extern const monitor_method sketch_method;

/// |u|^2 as a state's first entry. It is rounded up, so that underflow cannot hide a drift.
inline float norm_entry(double norm_squared) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  if (norm_squared > std::numeric_limits<float>::max()) return infinity;
  const auto nearest = static_cast<float>(norm_squared);
  return nearest < norm_squared ? std::nextafter(nearest, infinity) : nearest;
}

inline void require_size(const char* what, std::size_t given, std::size_t expected) {
  if (given == expected) return;
  throw std::invalid_argument(
      fmt::format("a monitor's {} has {} entries, not {}", what, given, expected));
}

}  // namespace covey
