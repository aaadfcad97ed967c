#include "core/formats/tensor_value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace covey {
namespace {

template <class T>
double load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return static_cast<double>(value);
}

double load_half(const std::byte* from) {
  const auto bits = static_cast<int>(load<std::uint16_t>(from));
  const int exponent = bits >> 10 & 0x1f;
  const int fraction = bits & 0x3ff;
  auto size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 0x1f) size = fraction == 0 ? HUGE_VAL : std::nan("");
  return bits >= 0x8000 ? -size : size;
}

struct type_entry {
  element_type type;
  std::string_view name;
  std::size_t size;
  double (*read)(const std::byte*);
};

constexpr std::array types{
    type_entry{element_type::float32, "float32", 4, load<float>},
    type_entry{element_type::uint8, "uint8", 1, load<std::uint8_t>},
    type_entry{element_type::int8, "int8", 1, load<std::int8_t>},
    type_entry{element_type::uint16, "uint16", 2, load<std::uint16_t>},
    type_entry{element_type::int16, "int16", 2, load<std::int16_t>},
    type_entry{element_type::int32, "int32", 4, load<std::int32_t>},
    type_entry{element_type::int64, "int64", 8, load<std::int64_t>},
    type_entry{element_type::boolean, "bool", 1, load<std::uint8_t>},
    type_entry{element_type::float16, "float16", 2, load_half},
    type_entry{element_type::float64, "float64", 8, load<double>},
    type_entry{element_type::uint32, "uint32", 4, load<std::uint32_t>},
    type_entry{element_type::uint64, "uint64", 8, load<std::uint64_t>},
    type_entry{element_type::encoded, "text", 1, load<std::uint8_t>},
};

type_entry entry_for(element_type type) {
  const auto* found = std::ranges::find(types, type, &type_entry::type);
  return found != types.end() ? *found : type_entry{type, "an unsupported type", 0, nullptr};
}

}  // namespace

std::size_t size_of(element_type type) { return entry_for(type).size; }
std::string_view name_of(element_type type) { return entry_for(type).name; }

std::uint64_t byte_count(element_type type, const tensor_shape& shape) {
  std::uint64_t bytes = size_of(type);
  for (const auto length : shape) {
    if (length < 0 || __builtin_mul_overflow(bytes, length, &bytes)) {
      return std::numeric_limits<std::uint64_t>::max();
    }
  }
  return bytes;
}

bool fits(const tensor_value& value, const tensor_spec& spec) {
  const auto allowed = [](auto length, auto wanted) {
    return wanted == free_axis || length == wanted;
  };
  return value.type == spec.type && (spec.any_rank || spec.type == element_type::encoded ||
                                     std::ranges::equal(value.shape, spec.shape, allowed));
}

std::string describe(element_type type, const tensor_shape& shape) {
  std::vector<std::string> axes;
  for (const auto length : shape)
    axes.push_back(length == free_axis ? "N" : std::to_string(length));
  return fmt::format("{} [{}]", name_of(type), fmt::join(axes, ", "));
}

std::string describe(const tensor_spec& spec) {
  constexpr std::array kinds{"a tensor of a type that NumPy lacks", "text", "a sequence", "a map",
                             "optional"};
  if (spec.type == element_type::encoded && spec.kind != value_kind::text)
    return kinds.at(static_cast<std::size_t>(spec.kind));
  return spec.any_rank ? fmt::format("{} of any shape", name_of(spec.type))
                       : describe(spec.type, spec.shape);
}

tensor_value stacked(const std::vector<tensor_value>& parts) {
  if (parts.size() == 1) return parts.front();
  std::vector<std::byte> bytes;
  bytes.reserve(parts.size() * parts.front().bytes.size());
  for (const auto& part : parts) bytes.insert(bytes.end(), part.bytes.begin(), part.bytes.end());
  auto shape = parts.front().shape;
  if (shape.empty()) shape.push_back(1);
  shape[0] *= std::ssize(parts);
  return owning(parts.front().type, std::move(shape), std::move(bytes));
}

double number_at(const tensor_value& value, std::size_t index) {
  const auto entry = entry_for(value.type);
  return entry.read(&value.bytes[index * entry.size]);
}

}  // namespace covey
