#pragma once

#include "core/graph/graph.hpp"

namespace covey {

/// What an operation gives, for any type but Reshape. Throws `input_error` unless its inputs,
/// parameters and attributes agree, so the engine may rely on them.
dimension_list output_dimensions(const graph& model, const operation& op);

}  // namespace covey
