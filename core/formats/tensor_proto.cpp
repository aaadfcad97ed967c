#include <onnx/onnx_pb.h>

#include <limits>
#include <utility>

#include "core/error.hpp"
#include "core/formats/stored_array.hpp"
#include "core/onnx/encoded_value.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

constexpr std::uint64_t largest_message = std::numeric_limits<int>::max();

}  // namespace

stored_array decode_tensor_proto(std::span<const std::byte> bytes, const std::string& origin) {
  onnx::TensorProto tensor;
  if (bytes.size() > largest_message ||
      !tensor.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      tensor.data_type() <= 0 || tensor.data_type() > std::numeric_limits<std::uint8_t>::max()) {
    throw input_error("{}: truncated, or not an ONNX tensor", origin);
  }
  const auto type = static_cast<element_type>(tensor.data_type());
  if (!is_plain(tensor.data_type())) {
    throw input_error("{}: ONNX's type number {} cannot be read", origin, tensor.data_type());
  }
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    throw input_error("{}: its values are in another file; save them inside the tensor", origin);
  }
  stored_array array{.origin = origin,
                     .name = tensor.name(),
                     .type = type,
                     .shape = {tensor.dims().begin(), tensor.dims().end()},
                     .store = bytes_in_memory(raw_values(tensor))};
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
