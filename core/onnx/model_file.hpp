#pragma once

#include <onnx/onnx_pb.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "core/onnx/stored_tensors.hpp"

namespace covey {

/// Fills `out` with a large tensor's bytes, from `offset` within them. Any thread may call it.
using weight_reader = std::function<void(const onnx::TensorProto& tensor, std::uint64_t offset,
                                         std::span<std::byte> out)>;

struct model_file {
  /// Small tensors hold their values, and large ones a checked place that `weights` understands.
  onnx::ModelProto model;
  /// It keeps the files open.
  weight_reader weights;
};

/// Checks every tensor, and leaves the large ones on disk. Throws `damaged_model`, or `input_error`
/// for a file that cannot be read, is too short, or lies outside the model's folder.
model_file open_model_file(const std::filesystem::path& file);

/// Throws `damaged_model` unless the bytes are a model with a graph, an output and an operator set.
onnx::ModelProto parse_model(const std::string& bytes);

}  // namespace covey
