#include "core/engine/kernel.hpp"

#include <algorithm>

namespace covey::engine {

bool kernel_context::trains_parameters() const {
  return std::ranges::count(parameters, storage::trained, &operand::kept) > 0;
}

array kernel_context::parameter(std::size_t index) const {
  return index < parameters.size() ? parameters[index].value : array{};
}

array kernel_context::gradient(std::size_t index) const {
  if (index >= parameters.size()) return {};
  const auto& given = parameters[index];
  return given.gradient ? given.gradient : space.allocate(given.value.layout);
}

}  // namespace covey::engine
