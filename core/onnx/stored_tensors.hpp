#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/error.hpp"

namespace covey {

/// Tensors up to this many bytes stay inside a graph, where ONNX Runtime reads the shapes and axes
/// that they may hold. Larger ones stay in files.
inline constexpr std::uint64_t small_tensor_bytes = 1024;

/// Bytes that are not a well-formed model.
struct damaged_model : std::runtime_error {
  template <class... Args>
  explicit damaged_model(fmt::format_string<Args...> text, Args&&... args)
      : std::runtime_error(fmt::format(text, std::forward<Args>(args)...)) {}

  /// The error for the user who gave this file.
  input_error about(std::string_view file) const {
    return input_error("{} is damaged, or not an ONNX model: {}", file, what());
  }
};

/// Where a tensor's bytes are, as its `external_data` says.
struct tensor_place {
  std::string file;
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> length;
};

std::optional<tensor_place> place_of(const onnx::TensorProto& tensor);

/// Drops whatever values the tensor holds.
void set_place(onnx::TensorProto& tensor, const tensor_place& place);

/// From its type and shape. Unset for strings, and for types newer than this code.
std::optional<std::uint64_t> stored_bytes(const onnx::TensorProto& tensor);

/// The values in the form of `raw_data`, even if the tensor lists them as numbers.
std::string raw_values(const onnx::TensorProto& tensor);

/// `skipped` is where the tensor's values are in the input, if they were too large to read.
using tensor_editor =
    std::function<void(onnx::TensorProto& tensor, const std::optional<tensor_place>& skipped)>;

/// Copies a serialised model without its nodes' doc strings, and calls `edit` on every tensor in
/// it, however deep in subgraphs and functions. It works on the encoding, so it also reaches fields
/// that our ONNX library is too old to know. Throws `damaged_model`.
std::string edit_tensors(std::string_view model, const tensor_editor& edit);
std::string edit_tensors(int descriptor, std::uint64_t size, const tensor_editor& edit);

}  // namespace covey
