#pragma once

#include <cstdint>
#include <map>

#include "core/formats/tensor_value.hpp"

namespace covey {

/// One tensor of several items, by their numbers. An item that has failed is missing.
using bundle = std::map<std::uint64_t, tensor_value>;

tensor_value pack_bundle(const bundle& items);

/// Throws `protocol_error` for damaged bytes.
bundle unpack_bundle(const tensor_value& packed);

}  // namespace covey
