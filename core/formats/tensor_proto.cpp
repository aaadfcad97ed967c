#include <onnx/onnx_pb.h>

#include <limits>
#include <utility>

#include "core/error.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {
namespace {

constexpr std::uint64_t largest_message = std::numeric_limits<int>::max();

/// Narrow types travel in the low bytes of a wider field.
template <class Field>
std::string low_bytes(const Field& values, std::size_t width) {
  std::string bytes;
  for (const auto value : values) bytes.append(reinterpret_cast<const char*>(&value), width);
  return bytes;
}

std::string take_bytes(onnx::TensorProto& tensor, element_type type) {
  if (tensor.has_raw_data()) return std::move(*tensor.mutable_raw_data());
  switch (type) {
    case element_type::float32:
      return low_bytes(tensor.float_data(), size_of(type));
    case element_type::float64:
      return low_bytes(tensor.double_data(), size_of(type));
    case element_type::int64:
      return low_bytes(tensor.int64_data(), size_of(type));
    case element_type::uint32:
    case element_type::uint64:
      return low_bytes(tensor.uint64_data(), size_of(type));
    default:
      return low_bytes(tensor.int32_data(), size_of(type));
  }
}

}  // namespace

stored_array decode_tensor_proto(std::span<const std::byte> bytes, const std::string& origin) {
  onnx::TensorProto tensor;
  if (bytes.size() > largest_message ||
      !tensor.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      tensor.data_type() <= 0 || tensor.data_type() > std::numeric_limits<std::uint8_t>::max()) {
    throw input_error("{}: truncated, or not an ONNX tensor", origin);
  }
  const auto type = static_cast<element_type>(tensor.data_type());
  if (size_of(type) == 0) {
    throw input_error("{}: ONNX's type number {} cannot be read", origin, tensor.data_type());
  }
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    throw input_error("{}: its values are in another file; save them inside the tensor", origin);
  }
  stored_array array{.origin = origin,
                     .name = tensor.name(),
                     .type = type,
                     .shape = {tensor.dims().begin(), tensor.dims().end()},
                     .store = bytes_in_memory(take_bytes(tensor, type))};
  if (byte_count(type, array.shape) != array.store->size()) {
    throw input_error("{}: damaged: it promises {}, but holds {} bytes", origin,
                      describe(type, array.shape), array.store->size());
  }
  return array;
}

stored_array open_tensor_proto(const std::filesystem::path& file) {
  auto array = decode_tensor_proto(read_whole(file, largest_message), file.string());
  if (array.name.empty()) array.name = file.stem().string();
  return array;
}

}  // namespace covey
