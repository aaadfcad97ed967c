#pragma once

#include <span>
#include <string_view>

#include "core/formats/tensor_value.hpp"

namespace covey {

bool is_floating(element_type type);

/// Floats become float32 or float64, and whole numbers anything that holds them exactly.
bool can_convert(element_type from, element_type to);

/// Throws `input_error`, naming `origin`, for a value that the new type cannot represent.
tensor_value converted(const tensor_value& value, element_type to, std::string_view origin);

/// Rounds, and checks nothing. `bytes` holds as many elements as `out`.
void to_floats(element_type type, std::span<const std::byte> bytes, std::span<float> out);

}  // namespace covey
