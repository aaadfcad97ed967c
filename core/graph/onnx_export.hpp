#pragma once

#include <span>
#include <string>

#include "core/graph/graph.hpp"

namespace covey {

/// The bytes of an ONNX file for inference, so without dropout. It takes "input" (N x C x H x W)
/// and gives "logits" (N x classes), for any N. Equal arguments give equal bytes.
/// Throws `std::invalid_argument` unless `parameters` has the size of the model's flat buffer.
std::string export_onnx(const graph& model, std::span<const float> parameters);

}  // namespace covey
