#pragma once

#include "core/inference/shape_inference.hpp"

namespace covey {

/// The graph's structure, with the size of each tensor and the cost of each layer.
model_outline outline_of(const layer_graph& graph, const inferred_values& inferred);

}  // namespace covey
