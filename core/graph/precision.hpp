#pragma once

#include <array>
#include <cstdint>

namespace covey {

/// The type in which a training step multiplies in convolutions and dense layers. Sums, weights,
/// gradients and scores are fp32 under both.
enum class precision_kind : std::uint8_t { fp32, bf16 };

inline constexpr std::array precision_names{"fp32", "bf16"};

}  // namespace covey
