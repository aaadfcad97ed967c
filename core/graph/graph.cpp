#include "core/graph/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "core/maths/random.hpp"

namespace covey {
namespace {

/// Of a uniform draw; 0 for a parameter that is not random. Division and the square root are
/// correctly rounded everywhere, so the limit is portable.
double random_limit(const operation& op, std::size_t slot, const dimension_list& size) {
  if (op.type == "Gather") return std::sqrt(3.0);
  if (op.type == "LSTM")
    return 1 / std::sqrt(static_cast<double>(op.get<std::int64_t>("hidden_size")));
  if (slot > 0 || (op.type != "Conv" && op.type != "Gemm")) return 0;
  const auto fans = volume(size) / size[0] + volume(size) / size[1];
  return std::sqrt(6 / static_cast<double>(fans));
}

bool starts_at_one(const operation& op, std::size_t slot) {
  if (op.type == "BatchNormalization") return slot == 0 || slot == 3;
  return slot == 0 && (op.type == "LayerNormalization" || op.type == "Mul" || op.type == "Div");
}

std::vector<float> draw_buffer(const graph& model, storage buffer, std::size_t size,
                               std::uint64_t seed) {
  std::vector<float> values(size);
  for (const auto& op : model.operations)
    for (std::size_t slot = 0; slot < op.parameters.size(); ++slot)
      if (const auto& operand = model.parameters[op.parameters[slot]]; operand.kept == buffer)
        draw_parameter(model, op, slot, seed, operand.place.of(std::span(values)));
  return values;
}

}  // namespace

std::size_t volume(const dimension_list& dimensions) {
  std::size_t product = 1;
  for (const auto length : dimensions)
    if (__builtin_mul_overflow(product, length, &product))
      product = std::numeric_limits<std::size_t>::max();
  return product;
}

void require_sizes(const graph& model, std::span<const float> parameters,
                   std::span<const float> statistics) {
  if (parameters.size() != model.layout.size() || statistics.size() != model.statistics)
    throw std::invalid_argument(fmt::format(
        "model \"{}\" has {} parameters and {} statistics, but {} and {} were given", model.name,
        model.layout.size(), model.statistics, parameters.size(), statistics.size()));
}

std::span<const float> values_of(const graph& model, const parameter& operand,
                                 std::span<const float> parameters,
                                 std::span<const float> statistics) {
  if (operand.kept == storage::constant) return operand.place.of(std::span(*model.constants));
  return operand.place.of(operand.kept == storage::trained ? parameters : statistics);
}

void draw_parameter(const graph& model, const operation& op, std::size_t slot, std::uint64_t seed,
                    std::span<float> values) {
  const auto index = op.parameters[slot];
  const double limit = random_limit(op, slot, model.parameters[index].dimensions);
  if (limit == 0) {
    std::ranges::fill(values, starts_at_one(op, slot) ? 1.0F : 0.0F);
    return;
  }
  random_stream random(seed, purpose::initialisation, index);
  for (float& value : values) value = static_cast<float>((2 * random.uniform() - 1) * limit);
}

std::vector<float> initial_parameters(const graph& model, std::uint64_t seed) {
  return draw_buffer(model, storage::trained, model.layout.size(), seed);
}

std::vector<float> initial_statistics(const graph& model) {
  return draw_buffer(model, storage::statistic, model.statistics, 0);
}

}  // namespace covey
