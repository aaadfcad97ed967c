#pragma once

#include <vector>

#include "core/layout.hpp"

namespace covey::testing {

/// Dense layers, each given by the sizes of its tensors.
inline model_layout layout_of(const std::vector<std::vector<std::size_t>>& layers) {
  model_layout layout;
  for (const auto& sizes : layers) {
    layer next{.parameters = {layout.size(), 0}};
    for (const auto size : sizes) {
      next.tensors.push_back({next.parameters.end(), size});
      next.parameters.size += size;
    }
    layout.layers.push_back(next);
  }
  return layout;
}

}  // namespace covey::testing
