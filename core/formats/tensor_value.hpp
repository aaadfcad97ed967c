#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/element_type.hpp"

namespace covey {

/// In bytes. Zero for a value that is not one of the enumerators.
std::size_t size_of(element_type type);

/// NumPy's name for it.
std::string_view name_of(element_type type);

using tensor_shape = std::vector<std::int64_t>;

/// An axis of a `tensor_spec` that may have any length.
inline constexpr std::int64_t free_axis = -1;

enum class value_kind : std::uint8_t { tensor, text, sequence, map, optional };

/// The declaration of one of a model's inputs or outputs.
struct tensor_spec {
  std::string name;
  element_type type = element_type::float32;
  tensor_shape shape;
  value_kind kind = value_kind::tensor;  ///< Any other comes with the type `encoded`.
  bool any_rank = false;                 ///< The model states no shape.
};

/// A row-major, little-endian array. Copies share the bytes, which `owner` keeps alive.
struct tensor_value {
  element_type type = element_type::float32;
  tensor_shape shape;
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;

  template <class T>
  std::span<const T> as() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
};

template <class T>
tensor_value owning(element_type type, tensor_shape shape, std::vector<T> values) {
  const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
  return {type, std::move(shape), std::as_bytes(std::span(*owner)), owner};
}

/// Saturates where the product overflows, or an axis is negative.
std::uint64_t byte_count(element_type type, const tensor_shape& shape);

/// An encoded value's own shape is left for ONNX Runtime to check.
bool fits(const tensor_value& value, const tensor_spec& spec);

/// `float32 [N, 3, 224, 224]`, with N for a free axis.
std::string describe(element_type type, const tensor_shape& shape);

std::string describe(const tensor_spec& spec);

/// Joins values of one type and shape along their first axis. There must be one.
tensor_value stacked(const std::vector<tensor_value>& parts);

/// The entry at `index` of the flattened array.
double number_at(const tensor_value& value, std::size_t index);

}  // namespace covey
