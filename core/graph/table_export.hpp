#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/formats/table_plan.hpp"
#include "core/graph/graph.hpp"

namespace covey {

/// An exported network, with operators before it that do what the plan says, and after it for a
/// regression's scale. It takes numbers as floats with NaN for a missing one, and anything else as
/// strings, with dates as in 2024-03-01.
std::string with_preparation(const std::string& network, const table_plan& plan);

/// Undoes that. Unset for any other file.
std::optional<std::string> without_preparation(const std::string& model);

/// The parameters of a network that takes raw values and gives raw targets. Unset unless it begins
/// and ends with a dense layer, and the plan only scales a matrix.
std::optional<std::vector<float>> with_scaling_folded(const graph& model,
                                                      std::span<const float> parameters,
                                                      const table_plan& plan);

}  // namespace covey
