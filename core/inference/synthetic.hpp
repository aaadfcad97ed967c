#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/formats/tensor_value.hpp"

namespace onnx {
class TensorProto;
}  // namespace onnx

namespace covey {

/// Fills `out` with the bytes, from `offset` on, of a tensor that is safe to compute with. Real
/// numbers are positive and near `scale`, so that none becomes denormal and slow. Integers are 1,
/// which serves as a divisor, a mask and nearly always an index.
void fill_synthetic(int onnx_type, double scale, std::uint64_t offset, std::span<std::byte> out);

/// A `weight_reader` whose weights keep activations near their size.
void synthetic_weights(const onnx::TensorProto& tensor, std::uint64_t offset,
                       std::span<std::byte> out);

tensor_value synthetic_tensor(element_type type, const tensor_shape& shape);

}  // namespace covey
