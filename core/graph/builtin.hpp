#pragma once

#include <string_view>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/graph/request.hpp"

namespace covey {

/// What is frozen has the values of seed 0; `load_model` takes a seed.
/// Throws `input_error` for an unknown name, or for sizes that the model cannot take.
graph builtin_model(const model_request& request);

std::vector<std::string_view> builtin_model_names();

}  // namespace covey
