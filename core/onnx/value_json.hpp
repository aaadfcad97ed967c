#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/formats/tensor_value.hpp"

namespace covey {

/// A tensor is nested lists, a sequence a list, a map an object, and an empty optional null. A
/// tensor of a type that NumPy lacks is an object with ONNX's `type` number, `shape`, and `bytes`
/// in hex.
nlohmann::ordered_json as_json(const tensor_value& value);

/// The entry at `index` of a plain tensor.
nlohmann::ordered_json entry_as_json(const tensor_value& value, std::size_t index);

}  // namespace covey
