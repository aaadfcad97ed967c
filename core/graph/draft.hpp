#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/graph/request.hpp"

namespace covey {

/// A graph, and the state in which its training starts.
struct trainable_model {
  graph model;
  std::vector<float> parameters;
  std::vector<float> statistics;
  std::vector<std::string> warnings;  ///< For the user.
};

/// A model whose parameters are not yet laid out in buffers.
struct draft {
  graph model;
  std::vector<std::vector<float>> values;  ///< By parameter. An empty one gets initial values.
  std::vector<std::string> warnings;
};

/// Freezes and initialises as the request says, and fills the buffers. Throws `input_error` for a
/// prefix that matches nothing, and where nothing is left to train.
trainable_model make_trainable(draft given, const model_request& request, std::uint64_t seed);

}  // namespace covey
