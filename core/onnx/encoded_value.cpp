#include "core/onnx/encoded_value.hpp"

#include <onnx/onnx-data_pb.h>

#include "core/error.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {

bool is_plain(int onnx_type) {
  return onnx_type > 0 && onnx_type < onnx::TensorProto::BFLOAT16 &&
         size_of(static_cast<element_type>(onnx_type)) != 0;
}

tensor_value encode_value(const onnx::OptionalProto& value) {
  const auto bytes = std::make_shared<const std::string>(value.SerializeAsString());
  return {element_type::encoded, {std::ssize(*bytes)}, std::as_bytes(std::span(*bytes)), bytes};
}

onnx::OptionalProto decode_value(const tensor_value& value) {
  onnx::OptionalProto decoded;
  if (value.bytes.size() > INT_MAX ||
      !decoded.ParseFromArray(value.bytes.data(), static_cast<int>(value.bytes.size()))) {
    throw protocol_error("an encoded value of {} bytes is damaged", value.bytes.size());
  }
  return decoded;
}

tensor_value value_of(const onnx::TensorProto& tensor) {
  if (!is_plain(tensor.data_type())) {
    onnx::OptionalProto value;
    *value.mutable_tensor_value() = tensor;
    return encode_value(value);
  }
  const auto bytes = raw_values(tensor);
  auto value = owning(static_cast<element_type>(tensor.data_type()),
                      {tensor.dims().begin(), tensor.dims().end()},
                      std::vector<char>(bytes.begin(), bytes.end()));
  if (byte_count(value.type, value.shape) == bytes.size()) return value;
  throw input_error("a tensor promises {}, but holds {} bytes", describe(value.type, value.shape),
                    bytes.size());
}

tensor_value encode_text(text_tensor text) {
  onnx::OptionalProto value;
  auto& tensor = *value.mutable_tensor_value();
  tensor.set_data_type(onnx::TensorProto::STRING);
  tensor.mutable_dims()->Add(text.shape.begin(), text.shape.end());
  for (auto& entry : text.entries) tensor.add_string_data(std::move(entry));
  return encode_value(value);
}

std::optional<text_tensor> as_text(const tensor_value& value) {
  if (value.type != element_type::encoded) return std::nullopt;
  const auto decoded = decode_value(value);
  const auto& tensor = decoded.tensor_value();
  if (tensor.data_type() != onnx::TensorProto::STRING) return std::nullopt;
  return text_tensor{{tensor.dims().begin(), tensor.dims().end()},
                     {tensor.string_data().begin(), tensor.string_data().end()}};
}

std::optional<named_value> parse_value(std::span<const std::byte> bytes, value_kind kind) {
  onnx::OptionalProto value;
  const auto parse = [&](auto* message) -> std::optional<named_value> {
    if (!message->ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
    const bool is_tensor = kind == value_kind::tensor || kind == value_kind::text;
    return named_value{message->name(),
                       is_tensor ? value_of(value.tensor_value()) : encode_value(value)};
  };
  if (kind == value_kind::sequence) return parse(value.mutable_sequence_value());
  if (kind == value_kind::map) return parse(value.mutable_map_value());
  return kind == value_kind::optional ? parse(&value) : parse(value.mutable_tensor_value());
}

}  // namespace covey
