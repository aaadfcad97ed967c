#include "core/graph/operator.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace covey {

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
