#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"

namespace covey {

/// The bytes of a safetensors file with the parameters and statistics, frozen ones too, under the
/// names and in the layouts that the PyTorch module has. Equal arguments give equal bytes.
/// Throws `std::invalid_argument` unless the buffers have the model's sizes.
std::string export_safetensors(const graph& model, std::span<const float> parameters,
                               std::span<const float> statistics = {});

/// Why that file will not restore the module, for the user. Empty where it will.
std::vector<std::string> safetensors_gaps(const graph& model);

}  // namespace covey
