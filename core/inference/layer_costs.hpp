#pragma once

#include "core/inference/survey.hpp"

namespace covey {

/// The graph's structure, with the size of each tensor and the cost of each layer.
model_outline outline_of(const layer_graph& graph, const model_facts& facts);

}  // namespace covey
