#include "core/monitor/monitor.hpp"

#include <array>

#include "core/monitor/method.hpp"

namespace covey {
namespace {

const monitor_method& method_of(monitor_kind kind) {
  static constexpr std::array methods{&linear_method, &sketch_method};
  return *methods.at(static_cast<std::size_t>(kind));
}

// Rounding the drift, the direction and the projection to floats can lower H by up to 8 * 2^-24 of
// mean |u|^2. Twice that is added to H.
constexpr double rounding_margin = 0x1p-20;

}  // namespace

std::size_t state_size(monitor_kind kind) { return method_of(kind).state_size; }

double variance_estimate(monitor_kind kind, std::span<const double> mean_state) {
  const auto& method = method_of(kind);
  require_size("mean state", mean_state.size(), method.state_size);
  return mean_state[0] * (1 + rounding_margin) - method.mean_drift_lower_bound(mean_state);
}

std::unique_ptr<monitor> make_monitor(monitor_kind kind, std::span<const float> initial_global,
                                      std::uint64_t seed) {
  return method_of(kind).make(initial_global, seed);
}

}  // namespace covey
