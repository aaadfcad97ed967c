#pragma once

#include <map>
#include <span>
#include <string>

#include "core/graph/graph.hpp"

namespace covey {

/// The bytes of an ONNX file for inference, for a batch of any size. An imported model keeps its
/// input, its output, its parameters' names and its metadata, to which `metadata` is added. A
/// built-in one takes "input" and gives "logits", or "values". Equal arguments give equal bytes.
/// Throws `std::invalid_argument` unless the buffers have the model's sizes.
std::string export_onnx(const graph& model, std::span<const float> parameters,
                        std::span<const float> statistics = {},
                        const std::map<std::string, std::string>& metadata = {});

}  // namespace covey
