#include <algorithm>
#include <cmath>
#include <vector>

#include "core/maths/kernels.hpp"
#include "core/maths/random.hpp"
#include "core/maths/vector.hpp"
#include "core/monitor/method.hpp"

namespace covey {
namespace {

constexpr std::size_t linear_entries = 2;

/// The state is |u|^2 and <ξ, u>. The bound holds for any unit ξ. The global model's last change
/// makes it tight, since the workers tend to keep moving in that direction.
class linear_monitor final : public monitor {
public:
  linear_monitor(std::span<const float> initial_global, std::uint64_t seed)
      : previous_(initial_global.begin(), initial_global.end()), direction_(previous_.size()) {
    random_stream random(seed, purpose::direction);
    for (auto& entry : direction_) entry = static_cast<float>(random.uniform() - 0.5);
    set_direction(direction_);
  }

  void measure(std::span<const float> model, std::span<const float> global,
               std::span<float> state) override {
    require_size("model", model.size(), direction_.size());
    require_size("global model", global.size(), direction_.size());
    require_size("state", state.size(), linear_entries);
    const auto sums =
        kernels().measure_drift(model.data(), global.data(), direction_.data(), model.size());
    state[0] = norm_entry(sums.norm_squared);
    state[1] = static_cast<float>(sums.projection);
  }

  void begin_round(std::span<const float> global) override {
    subtract(global, previous_, previous_);
    set_direction(previous_);
    std::copy(global.begin(), global.end(), previous_.begin());
  }

  std::vector<std::span<float>> memory() override { return {previous_, direction_}; }

private:
  /// Keeps the old direction if `change` is zero or not finite.
  void set_direction(std::span<const float> change) {
    const double norm = std::sqrt(norm_squared(change));
    if (norm == 0 || !std::isfinite(norm)) return;
    // In double precision, since one over a tiny norm overflows a float.
    kernels().scale(change.data(), 1 / norm, direction_.data(), change.size());
  }

  std::vector<float> previous_;
  std::vector<float> direction_;
};

double projection_squared(std::span<const double> mean_state) {
  return mean_state[1] * mean_state[1];
}

std::unique_ptr<monitor> make_linear(std::span<const float> initial_global, std::uint64_t seed) {
  return std::make_unique<linear_monitor>(initial_global, seed);
}

}  // namespace

constinit const monitor_method linear_method{linear_entries, projection_squared, make_linear};

}  // namespace covey
