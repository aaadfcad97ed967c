#pragma once

#include <optional>

#include "core/formats/tensor_value.hpp"

namespace onnx {
class OptionalProto;
class TensorProto;
}  // namespace onnx

// Strings, sequences, maps, optionals and tensors of rare types travel as a `tensor_value` of the
// type `encoded`. Its bytes are an ONNX OptionalProto, which can hold any of them.
namespace covey {

/// Whether a tensor of ONNX's type of this number needs no encoding.
bool is_plain(int onnx_type);

tensor_value encode_value(const onnx::OptionalProto& value);
/// Throws `protocol_error` for damaged bytes.
onnx::OptionalProto decode_value(const tensor_value& value);

/// A copy of a plain tensor; anything else is encoded. Throws `input_error` if it is cut short.
tensor_value value_of(const onnx::TensorProto& tensor);

struct text_tensor {
  tensor_shape shape;
  std::vector<std::string> entries;
};

tensor_value encode_text(text_tensor text);
/// Unset for any other value.
std::optional<text_tensor> as_text(const tensor_value& value);

struct named_value {
  std::string name;
  tensor_value value;
};

/// Reads ONNX's message for that kind of value. Unset if the bytes are none.
std::optional<named_value> parse_value(std::span<const std::byte> bytes, value_kind kind);

}  // namespace covey
