#include "core/graph/operator.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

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

const operator_definition* find_operator(std::string_view type) {
  const auto all = all_operators();
  const auto found = std::ranges::find(all, type, &operator_definition::type);
  return found == all.end() ? nullptr : &*found;
}

const operator_definition& definition_of(const operation& op) {
  if (const auto* found = find_operator(op.type)) return *found;
  throw input_error("operator \"{}\" is a {}, which covey cannot train", op.name, op.type);
}

initial_values glorot_weights(const operation& /*op*/, std::size_t slot,
                              const dimension_list& size) {
  if (slot > 0) return {};
  const auto fans = volume(size) / size[0] + volume(size) / size[1];
  // Division and the square root are correctly rounded everywhere, so the limit is portable.
  return {.limit = std::sqrt(6 / static_cast<double>(fans))};
}

initial_values unit_scale(const operation& /*op*/, std::size_t slot,
                          const dimension_list& /*size*/) {
  return {.fill = slot == 0 ? 1.0F : 0.0F};
}

}  // namespace covey
