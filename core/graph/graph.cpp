#include "core/graph/graph.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/maths/random.hpp"

namespace covey {
namespace {

/// Division and the square root are correctly rounded everywhere, so the limit is portable.
double glorot_limit(const parameter& weights) {
  const auto fan_in = weights.place.size / weights.dimensions[0];
  const auto fan_out = weights.place.size / weights.dimensions[1];
  return std::sqrt(6 / static_cast<double>(fan_in + fan_out));
}

}  // namespace

std::vector<float> initial_parameters(const graph& model, std::uint64_t seed) {
  std::vector<float> values(model.layout.size());
  for (std::size_t index = 0; index < model.parameters.size(); ++index) {
    const auto& trained = model.parameters[index];
    if (trained.dimensions.size() < 2) continue;
    const double limit = glorot_limit(trained);
    random_stream random(seed, purpose::initialisation, index);
    for (float& value : trained.place.of(std::span(values)))
      value = static_cast<float>((2 * random.uniform() - 1) * limit);
  }
  return values;
}

std::vector<float> initial_statistics(const graph& model) {
  std::vector<float> values(model.statistics);
  for (const auto& op : model.operations) {
    if (op.type != "BatchNormalization") continue;
    const auto& variance = model.parameters[op.parameters.back()];
    if (variance.kept == storage::statistic)
      std::ranges::fill(variance.place.of(std::span(values)), 1.0F);
  }
  return values;
}

}  // namespace covey
