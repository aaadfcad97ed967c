#include "core/graph/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "core/graph/operator.hpp"
#include "core/maths/random.hpp"

namespace covey {
namespace {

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

integer_list with_batch(const dimension_list& dimensions, std::int64_t batch) {
  integer_list shape{batch};
  shape.insert(shape.end(), dimensions.begin(), dimensions.end());
  return shape;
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
  const auto [limit, fill] =
      definition_of(op).initialise(op, slot, model.parameters[index].dimensions);
  if (limit == 0) return std::fill(values.begin(), values.end(), fill);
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
