#include "core/graph/shapes.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/graph/operator.hpp"

namespace covey {

dimension_list shape_context::list(const std::string& key, std::size_t count,
                                   std::int64_t least) const {
  // Keeps sums and products of attributes far from overflowing.
  constexpr std::int64_t max_attribute = 1 << 24;
  const auto& items = op.get<integer_list>(key);
  const auto valid = [&](std::int64_t item) { return least <= item && item <= max_attribute; };
  if (items.size() != count || !std::ranges::all_of(items, valid))
    throw input_error("its {} {} are not {} numbers from {} up", key, items, count, least);
  return {items.begin(), items.end()};
}

void shape_context::require_rank(std::size_t rank) const {
  if (input().size() != rank)
    throw input_error("it needs samples of {} axes, but gets {}", rank, input());
}

void shape_context::require_operand(std::size_t slot, const dimension_list& expected) const {
  if (slot < op.parameters.size() && operand(slot) != expected)
    throw input_error("\"{}\" has the shape {}, but samples of {} need {}",
                      model.parameters[op.parameters[slot]].name, operand(slot), input(), expected);
}

dimension_list shape_context::window_output(std::size_t channels, const dimension_list& dilations,
                                            bool round_up) const {
  const auto window = list("kernel_shape", 2, 1);
  const auto strides = list("strides", 2, 1);
  const auto pads = list("pads", 4, 0);
  dimension_list result{channels};
  for (const std::size_t axis : {0, 1}) {
    const auto last = input()[axis + 1] + pads[axis];
    const auto reach = (window[axis] - 1) * dilations[axis] + 1;
    const auto room = last + pads[axis + 2] + (round_up ? strides[axis] - 1 : 0);
    if (room < reach)
      throw input_error("a {}x{} window meets only {}x{} values", window[0], window[1], input()[1],
                        input()[2]);
    const auto moves = (room - reach) / strides[axis];
    // Rounding up adds no window that would start beyond the input.
    result.push_back(round_up && moves * strides[axis] >= last ? moves : moves + 1);
  }
  return result;
}

dimension_list output_dimensions(const graph& model, const operation& op) {
  const shape_context at{model, op};
  const auto rule = definition_of(op).shape;
  return rule == nullptr ? at.input() : rule(at);
}

}  // namespace covey
