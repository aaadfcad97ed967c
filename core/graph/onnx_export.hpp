#pragma once

#include <map>
#include <span>
#include <string>

#include "core/graph/graph.hpp"
#include "core/onnx/model_bytes.hpp"

namespace covey {

/// The name under which an exported model expects its weights, in its own folder.
inline constexpr auto onnx_weights_file = "model.onnx.data";

struct onnx_files {
  std::string model;
  std::string weights;  ///< Empty if `model` holds them.
};

/// An ONNX model for inference, for a batch of any size. An imported model keeps its input, its
/// output, its parameters' names and its metadata, to which `metadata` is added. A built-in one
/// takes "input" and gives "logits", or "values". Equal arguments give equal bytes. The weights are
/// a second file if one file would have `limit` bytes or more.
/// Throws `std::invalid_argument` unless the buffers have the model's sizes.
onnx_files export_onnx(const graph& model, std::span<const float> parameters,
                       std::span<const float> statistics = {},
                       const std::map<std::string, std::string>& metadata = {},
                       std::uint64_t limit = max_onnx_bytes,
                       const std::string& weights_file = onnx_weights_file);

}  // namespace covey
