#pragma once

#include <vector>

#include "core/graph/graph.hpp"
#include "core/sync/timing/profile.hpp"

namespace covey {

/// Each layer's median forward and backward time, over about a second of steps on random inputs.
std::vector<layer_profile> time_layers(const graph& model, std::size_t batch_size, int threads);

}  // namespace covey
