#pragma once

#include <onnx/onnx_pb.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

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

/// Throws `damaged_model`, or `input_error` about a file.
model_file open_model_file(const std::filesystem::path& file);

}  // namespace covey
