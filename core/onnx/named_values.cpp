#include "core/onnx/named_values.hpp"

#include <onnx/onnx-data_pb.h>
#include <algorithm>
#include <climits>

#include "core/error.hpp"

namespace covey {

tensor_value pack_values(std::span<const named_value> values) {
  onnx::SequenceProto list;
  for (const auto& [name, value] : values) {
    auto& tensor = *list.add_tensor_values();
    tensor.set_name(name);
    tensor.set_data_type(static_cast<int>(value.type));
    tensor.mutable_dims()->Add(value.shape.begin(), value.shape.end());
    tensor.mutable_raw_data()->assign(value.as<char>().begin(), value.as<char>().end());
  }
  if (list.ByteSizeLong() > INT_MAX)
    throw input_error("{} bytes are too many to send at once", list.ByteSizeLong());
  const auto bytes = std::make_shared<const std::string>(list.SerializeAsString());
  return {element_type::uint8, {std::ssize(*bytes)}, std::as_bytes(std::span(*bytes)), bytes};
}

named_values unpack_values(const tensor_value& packed) {
  const auto list = std::make_shared<onnx::SequenceProto>();
  if (packed.bytes.size() > INT_MAX ||
      !list->ParseFromArray(packed.bytes.data(), static_cast<int>(packed.bytes.size()))) {
    throw protocol_error("a list of tensors of {} bytes is damaged", packed.bytes.size());
  }
  named_values values;
  for (const auto& tensor : list->tensor_values()) {
    const tensor_value value{static_cast<element_type>(tensor.data_type()),
                             {tensor.dims().begin(), tensor.dims().end()},
                             std::as_bytes(std::span(tensor.raw_data())),
                             list};
    if (size_of(value.type) == 0 || byte_count(value.type, value.shape) != value.bytes.size())
      throw protocol_error("tensor \"{}\" does not fill its shape", tensor.name());
    values.push_back({tensor.name(), value});
  }
  return values;
}

const tensor_value* find_value(const named_values& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &named_value::name);
  return found == values.end() ? nullptr : &found->value;
}

}  // namespace covey
