#include "core/inference/synthetic.hpp"

#include <onnx/onnx_pb.h>
#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

namespace covey {
namespace {

/// One period of the tensor's bytes.
std::vector<std::byte> pattern(element_type type, double scale) {
  constexpr std::size_t period = 1021;
  const auto width = std::max<std::size_t>(size_of(type), 1);
  std::vector<std::byte> bytes(period * width);
  for (std::size_t index = 0; index < period; ++index) {
    const auto put = [&](auto value) { std::memcpy(&bytes[index * width], &value, sizeof value); };
    const double value = scale * (0.5 + static_cast<double>(index * 389 % period) / period);
    if (type == element_type::float32) {
      put(static_cast<float>(value));
    } else if (type == element_type::float64) {
      put(value);
    } else if (type == element_type::float16) {
      put(static_cast<std::uint16_t>(1024 * std::clamp(15 + std::log2(value), 1.0, 30.0)));
    } else {
      put(std::uint8_t{1});
    }
  }
  return bytes;
}

}  // namespace

void fill_synthetic(int onnx_type, double scale, std::uint64_t offset, std::span<std::byte> out) {
  const auto bytes = pattern(static_cast<element_type>(onnx_type), scale);
  for (auto start = offset % bytes.size(); !out.empty(); start = 0) {
    const auto count = std::min<std::size_t>(bytes.size() - start, out.size());
    std::memcpy(out.data(), &bytes[start], count);
    out = out.subspan(count);
  }
}

void synthetic_weights(const onnx::TensorProto& tensor, std::uint64_t offset,
                       std::span<std::byte> out) {
  double fan_in = 1;
  for (int axis = 1; axis < tensor.dims_size(); ++axis)
    fan_in *= static_cast<double>(tensor.dims(axis));
  fill_synthetic(tensor.data_type(), 1 / fan_in, offset, out);
}

tensor_value synthetic_tensor(element_type type, const tensor_shape& shape) {
  std::vector<std::byte> bytes(byte_count(type, shape));
  fill_synthetic(static_cast<int>(type), 0.5, 0, bytes);
  return owning(type, shape, std::move(bytes));
}

}  // namespace covey
