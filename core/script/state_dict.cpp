#include "core/script/state_dict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "core/formats/safetensors_writer.hpp"

namespace covey {
namespace {

// Both round to the nearest, and ties to even, as PyTorch does.

std::uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

std::uint16_t to_float16(float value) {
  constexpr int lowest_exponent = -14;
  constexpr double infinity = 0x7c00;
  const int exponent = std::max(std::ilogb(value), lowest_exponent);
  const double fraction = std::nearbyint(std::ldexp(std::abs(value), 10 - exponent));
  const auto size = std::min(1024.0 * (exponent - lowest_exponent) + fraction, infinity);
  return static_cast<std::uint16_t>(size) | (std::signbit(value) ? 0x8000 : 0);
}

template <class T>
T to_integer(float value) {
  using limits = std::numeric_limits<T>;
  const double rounded = std::nearbyint(value);
  if (rounded >= static_cast<double>(limits::max())) return limits::max();
  return rounded <= static_cast<double>(limits::min()) ? limits::min() : static_cast<T>(rounded);
}

tensor_value converted(element_type type, const tensor_shape& shape,
                       std::span<const float> values) {
  const auto with = [&](auto convert) {
    std::vector<decltype(convert(0.0F))> result(values.size());
    std::ranges::transform(values, result.begin(), convert);
    return owning(type, shape, std::move(result));
  };
  switch (type) {
    case element_type::float32:
      return {type, shape, std::as_bytes(values)};
    case element_type::float64:
      return with([](float value) -> double { return value; });
    case element_type::float16:
      return with(to_float16);
    case element_type::bfloat16:
      return with(to_bfloat16);
    case element_type::int32:
      return with(to_integer<std::int32_t>);
    case element_type::int64:
      return with(to_integer<std::int64_t>);
    default:
      throw std::invalid_argument(fmt::format("a tensor of {} cannot be averaged", name_of(type)));
  }
}

template <class T>
std::span<T> take(std::span<T>& from, std::size_t count, const std::string& name) {
  if (count > from.size()) {
    throw std::invalid_argument(
        fmt::format("\"{}\" has {} entries, and {} are left", name, count, from.size()));
  }
  return std::exchange(from, from.subspan(count)).first(count);
}

}  // namespace

std::string export_state_dict(const model_manifest& model, std::span<const float> weights,
                              std::span<const float> statistics,
                              std::span<const std::byte> constants) {
  std::vector<safetensors_entry> entries;
  for (const auto& tensor : model.tensors) {
    if (tensor.role == tensor_role::frozen) continue;
    const tensor_shape shape(tensor.shape.begin(), tensor.shape.end());
    auto& floats = tensor.role == tensor_role::trained ? weights : statistics;
    const auto value =
        tensor.role == tensor_role::constant
            ? tensor_value{tensor.type, shape,
                           take(constants, tensor.size() * stored_size_of(tensor.type),
                                tensor.name)}
            : converted(tensor.type, shape, take(floats, tensor.size(), tensor.name));
    entries.push_back({tensor.name, value});
    for (const auto& alias : tensor.aliases) entries.push_back({alias, value});
  }
  return write_safetensors(std::move(entries));
}

std::uint64_t constant_bytes(const model_manifest& model) {
  std::uint64_t bytes = 0;
  for (const auto& tensor : model.tensors) {
    if (tensor.role == tensor_role::constant) bytes += tensor.size() * stored_size_of(tensor.type);
  }
  return bytes;
}

}  // namespace covey
