#pragma once

#include <optional>
#include <string>

#include "core/formats/tensor_value.hpp"

namespace covey {

/// The Open Inference Protocol's name for it, such as `FP32`. Encoded values are `BYTES`.
std::string datatype_of(element_type type);
std::optional<element_type> type_named(std::string_view datatype);

/// Reads a list that is flat, or nested as `shape` says. Integers are exact. Throws `input_error`
/// for a wrong count, and for a value that the type cannot hold.
tensor_value tensor_from_json(std::string_view data, element_type type, const tensor_shape& shape);

/// Appends a flat list. JSON has no number for "NaN", "Infinity" and "-Infinity", so they are these
/// strings, which `tensor_from_json` reads too.
void append_json(std::string& text, const tensor_value& tensor);

}  // namespace covey
