#pragma once

#include <span>
#include <string_view>

#include "core/formats/tensor_value.hpp"

namespace covey {

/// Calls `use` with a zero of the C++ type. Bool and float16 have none, and get `uint8_t`.
template <class Use>
void with_type(element_type type, Use use) {
  switch (type) {
    case element_type::float32:
      return use(0.0F);
    case element_type::float64:
      return use(0.0);
    case element_type::int8:
      return use(std::int8_t{0});
    case element_type::int16:
      return use(std::int16_t{0});
    case element_type::int32:
      return use(std::int32_t{0});
    case element_type::int64:
      return use(std::int64_t{0});
    case element_type::uint16:
      return use(std::uint16_t{0});
    case element_type::uint32:
      return use(std::uint32_t{0});
    case element_type::uint64:
      return use(std::uint64_t{0});
    default:
      return use(std::uint8_t{0});
  }
}

/// Floats become float32 or float64, and whole numbers anything that holds them exactly.
bool can_convert(element_type from, element_type to);

/// Throws `input_error`, naming `origin`, for a value that the new type cannot represent.
tensor_value converted(const tensor_value& value, element_type to, std::string_view origin);

/// Rounds, and checks nothing. `bytes` holds as many elements as `out`.
void to_floats(element_type type, std::span<const std::byte> bytes, std::span<float> out);

}  // namespace covey
