#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/inference/survey.hpp"

namespace covey {

struct probe_contents {
  onnx::ModelProto model;  ///< Its large tensors have sizes, but no values.
  model_facts facts;
};

/// Version 1 of the format is "covey-pr", the version and the model's size in 4 little-endian bytes
/// each, the model, and an ONNX graph that lists the facts.
std::vector<std::byte> encode_probe(const onnx::ModelProto& model, const model_facts& facts);

/// Throws `damaged_model`.
probe_contents decode_probe(std::span<const std::byte> probe);

}  // namespace covey
