#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/inference/shape_inference.hpp"

namespace covey {

struct probe_contents {
  onnx::ModelProto model;  ///< Its large tensors have sizes, but no values.
  inferred_values inferred;
};

/// Version 1 of the format is "covey-pr", the version and the model's size in 4 little-endian bytes
/// each, the model, and an ONNX graph that lists the inferred values.
std::vector<std::byte> encode_probe(const onnx::ModelProto& model, const inferred_values& inferred);

/// Throws `damaged_model`.
probe_contents decode_probe(std::span<const std::byte> probe);

}  // namespace covey
