#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.hpp"

namespace covey {

struct model_request {
  std::string name;
  sample_shape input;
  std::size_t classes = 0;
  std::vector<std::size_t> hidden;  ///< The widths of `mlp`; empty means 256 and 128.
};

/// Throws `input_error` for an unknown name, or for sizes that the model cannot take.
graph builtin_model(const model_request& request);

std::vector<std::string_view> builtin_model_names();

}  // namespace covey
