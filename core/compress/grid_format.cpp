#include "core/compress/grid_format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/error.hpp"
#include "core/maths/vector.hpp"

namespace covey {
namespace {

/// By bits: the spacing of the uniform grid with the least squared error on a unit normal
/// distribution (Max, 1960).
constexpr std::array<float, max_grid_bits + 1> grid_spacing{0,      1.596,  0.9957, 0.586, 0.3352,
                                                            0.1881, 0.1041, 0.0569, 0.0308};

/// A scale is the upper half of a float.
using grid_scale = std::uint16_t;
using group_values = std::array<float, grid_group>;
using group_codes = std::array<std::uint8_t, grid_group>;

/// Eight codes fill a whole number of bytes.
constexpr std::size_t octet = 8;

constexpr std::size_t octets_in(std::size_t size) { return (size + octet - 1) / octet; }

constexpr float middle_code(std::uint32_t bits) { return static_cast<float>((1U << bits) - 1) / 2; }

float scale_at(const std::byte* place) {
  grid_scale half = 0;
  std::memcpy(&half, place, sizeof half);
  return std::bit_cast<float>(std::uint32_t{half} << 16);
}

/// In eight lanes, which the compiler can keep in vector registers.
float group_product(const group_values& a, const group_values& b) {
  std::array<float, octet> lanes{};
  for (std::size_t start = 0; start < grid_group; start += octet) {
    for (std::size_t at = 0; at < octet; ++at) lanes[at] += a[start + at] * b[start + at];
  }
  return std::accumulate(lanes.begin(), lanes.end(), 0.0F);
}

/// Chooses the codes, and returns the scale that fits them with the least squared error.
grid_scale quantise(std::span<const float> values, std::uint32_t bits, group_codes& codes) {
  const auto spacing =
      grid_spacing[bits] * std::sqrt(norm_squared(values) / static_cast<double>(values.size()));
  const auto inverse = static_cast<float>(1 / spacing);
  codes = {};
  if (!std::isfinite(inverse)) return 0;
  group_values scaled{};
  group_values levels;
  std::ranges::copy(values, scaled.begin());
  const auto middle = middle_code(bits);
  const auto highest = static_cast<std::int32_t>((1U << bits) - 1);
  for (std::size_t at = 0; at < grid_group; ++at) {
    scaled[at] *= inverse;
    const auto cell = static_cast<std::int32_t>(scaled[at] + (middle + 0.5F));
    const auto code = std::min(std::max(cell, 0), highest);
    codes[at] = static_cast<std::uint8_t>(code);
    levels[at] = static_cast<float>(code) - middle;
  }
  std::ranges::fill(std::span(levels).subspan(values.size()), 0.0F);
  const auto best = spacing * group_product(scaled, levels) / group_product(levels, levels);
  return static_cast<grid_scale>(std::bit_cast<std::uint32_t>(static_cast<float>(best)) >> 16);
}

/// Writes up to seven bytes past the codes.
template <std::uint32_t Bits>
void write_codes(const group_codes& codes, std::size_t octets, std::byte* out) {
  for (std::size_t at = 0; at < octets; ++at) {
    std::uint64_t word = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < octet; ++i)
      word |= std::uint64_t{codes[at * octet + i]} << i * Bits;
    std::memcpy(out + at * Bits, &word, sizeof word);
  }
}

template <std::uint32_t Bits>
void read_codes(const std::byte* in, std::size_t octets, group_codes& codes) {
  for (std::size_t at = 0; at < octets; ++at) {
    std::uint64_t word = 0;
    std::memcpy(&word, in + at * Bits, Bits);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < octet; ++i) {
      codes[at * octet + i] = static_cast<std::uint8_t>(word >> i * Bits & ((1U << Bits) - 1));
    }
  }
}

// By bits, less one. A width that the compiler knows makes these several times faster.
constexpr std::array code_writers{write_codes<1>, write_codes<2>, write_codes<3>, write_codes<4>,
                                  write_codes<5>, write_codes<6>, write_codes<7>, write_codes<8>};
constexpr std::array code_readers{read_codes<1>, read_codes<2>, read_codes<3>, read_codes<4>,
                                  read_codes<5>, read_codes<6>, read_codes<7>, read_codes<8>};

/// Where the group that begins with entry `start` lies in its block.
std::size_t group_offset(std::size_t start, std::uint32_t bits) {
  return 1 + start / grid_group * sizeof(grid_scale) + start / octet * bits;
}

}  // namespace

std::size_t packed_size(std::size_t size, std::uint32_t bits) {
  if (bits == exact_bits) return size * sizeof(float);
  return 1 + (size + grid_group - 1) / grid_group * sizeof(grid_scale) + octets_in(size) * bits;
}

packed_block pack_grid(std::uint32_t index, std::span<const float> values, std::uint32_t bits) {
  if (bits == exact_bits) return pack_dense(index, values);
  const auto size = packed_size(values.size(), bits);
  const auto bytes = std::make_shared<std::vector<std::byte>>(size + sizeof(std::uint64_t));
  bytes->front() = static_cast<std::byte>(bits);
  group_codes codes;
  for (std::size_t start = 0; start < values.size(); start += grid_group) {
    const auto group = values.subspan(start, std::min(grid_group, values.size() - start));
    auto* out = bytes->data() + group_offset(start, bits);
    const auto scale = quantise(group, bits, codes);
    std::memcpy(out, &scale, sizeof scale);
    code_writers.at(bits - 1)(codes, octets_in(group.size()), out + sizeof scale);
  }
  return {index, block_format::grid, std::span(*bytes).first(size), bytes};
}

void add_grid(const packed_block& block, float weight, std::span<float> sum) {
  const auto bits = block.bytes.empty() ? 0 : std::to_integer<std::uint32_t>(block.bytes.front());
  if (bits < 1 || bits > max_grid_bits || block.bytes.size() != packed_size(sum.size(), bits)) {
    throw protocol_error("block {} has {} bytes, which are not {} entries of {} bits", block.index,
                         block.bytes.size(), sum.size(), bits);
  }
  const auto middle = middle_code(bits);
  for (std::size_t start = 0; start < sum.size(); start += grid_group) {
    if (std::isfinite(middle * scale_at(&block.bytes[group_offset(start, bits)]))) continue;
    throw protocol_error("block {} holds NaN or infinity", block.index);
  }
  group_codes codes{};
  group_values levels;
  for (std::size_t start = 0; start < sum.size(); start += grid_group) {
    const auto size = std::min(grid_group, sum.size() - start);
    const auto* in = &block.bytes[group_offset(start, bits)];
    code_readers[bits - 1](in + sizeof(grid_scale), octets_in(size), codes);
    for (std::size_t at = 0; at < grid_group; ++at)
      levels[at] = static_cast<float>(codes[at]) - middle;
    add_scaled(sum.subspan(start, size), weight * scale_at(in), std::span(levels).first(size));
  }
}

}  // namespace covey
