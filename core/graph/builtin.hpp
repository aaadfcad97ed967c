#pragma once

#include <string_view>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/graph/request.hpp"

namespace covey {

/// The structure alone: `load_model` freezes parameters and gives them values.
/// Throws `input_error` for an unknown name, or for sizes that the model cannot take.
graph builtin_model(const model_request& request);

std::vector<std::string_view> builtin_model_names();

}  // namespace covey
