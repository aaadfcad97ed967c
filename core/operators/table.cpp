#include <algorithm>
#include <iterator>

#include "core/operators/operators.hpp"

namespace covey {

std::span<const operator_definition> all_operators() {
  static const auto all = [] {
    operators::operator_list joined;
#define COVEY_OPERATORS(name) \
  std::ranges::copy(operators::name##_operators(), std::back_inserter(joined));
#include "core/operators/table.inc"
#undef COVEY_OPERATORS
    return joined;
  }();
  return all;
}

}  // namespace covey
