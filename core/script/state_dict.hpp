#pragma once

#include <span>
#include <string>

#include "core/sync/manifest.hpp"

namespace covey {

/// The bytes of a safetensors file with all but the frozen tensors, each in its own type and under
/// all its names. Throws `std::invalid_argument` unless the buffers have the manifest's sizes.
std::string export_state_dict(const model_manifest& model, std::span<const float> weights,
                              std::span<const float> statistics,
                              std::span<const std::byte> constants);

/// Of the constant tensors, end to end.
std::uint64_t constant_bytes(const model_manifest& model);

}  // namespace covey
