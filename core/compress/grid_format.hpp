#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/compress/packed_block.hpp"

// A dense code of one to eight bits for every entry. docs/protocol.md has its layout.

namespace covey {

inline constexpr std::uint32_t max_grid_bits = 8;

/// Stands for plain floats, wherever a number of bits is chosen.
inline constexpr std::uint32_t exact_bits = 32;

/// Entries that share one scale.
inline constexpr std::size_t grid_group = 256;

constexpr bool are_valid_bits(std::uint32_t bits) {
  return bits == exact_bits || (bits >= 1 && bits <= max_grid_bits);
}

/// Of a block with `size` entries.
std::size_t packed_size(std::size_t size, std::uint32_t bits);

/// Rounds finite values to a uniform grid, or with `exact_bits` copies them. What is left over is
/// never longer than the values, so that feeding it back cannot diverge.
packed_block pack_grid(std::uint32_t index, std::span<const float> values, std::uint32_t bits);

/// As `add_update`, for a block of this format.
void add_grid(const packed_block& block, float weight, std::span<float> sum);

}  // namespace covey
