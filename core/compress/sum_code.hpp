#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/compress/packed_block.hpp"

// A linear code, whose blocks can be summed under masks. docs/protocol.md has its layout.

namespace covey {

inline constexpr std::uint32_t widest_sum = 16;

/// Every `stride`-th entry of a block, from `phase` on, as an integer that wraps around.
struct sum_code {
  std::uint32_t bits = widest_sum;
  std::uint32_t stride = 1;
  std::uint32_t phase = 0;

  bool is_valid() const {
    return bits >= 2 && bits <= widest_sum && phase < stride && stride < 256;
  }
  std::size_t entries_of(std::size_t size) const { return (size + stride - 1 - phase) / stride; }
  std::size_t position_of(std::size_t entry) const { return phase + entry * stride; }
  float top_level() const { return static_cast<float>((1U << (bits - 1)) - 1); }
};

/// Keeps the lowest bits of each level.
packed_block pack_masked(std::uint32_t index, std::span<const std::uint16_t> levels,
                         std::uint32_t bits);
/// Throws `protocol_error` unless the block has as many levels, and then adds nothing.
void add_masked(const packed_block& block, std::uint32_t bits, std::span<std::uint16_t> sums);
/// Adds `step` times each level to its position in the block.
void add_levels(std::span<const std::uint16_t> levels, const sum_code& code, float step,
                std::span<float> values);

/// Those positions of a finite block, without masks, and with a step that fits them.
packed_block pack_strided(std::uint32_t index, std::span<const float> values, const sum_code& code);
/// As `add_update`, for a block of that format.
void add_strided(const packed_block& block, std::span<float> sum);

}  // namespace covey
