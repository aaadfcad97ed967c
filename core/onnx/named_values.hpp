#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/onnx/encoded_value.hpp"

namespace covey {

using named_values = std::vector<named_value>;

/// Several values as one, so that they cross a link in one message. The bytes are an ONNX
/// SequenceProto of named tensors.
tensor_value pack_values(std::span<const named_value> values);

/// Throws `protocol_error` for damaged bytes.
named_values unpack_values(const tensor_value& packed);

/// Null if there is none of that name.
const tensor_value* find_value(const named_values& values, std::string_view name);

}  // namespace covey
