#include "core/compress/sparse_format.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/compress/bit_stream.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr unsigned float_bits = 32;
constexpr unsigned sign_bits = 1;

/// Room for the longest count, two magnitudes, and the 8 bytes that the writer may touch past its
/// end.
constexpr std::size_t spare_words = 5;

unsigned top_bit(std::uint64_t value) { return 63 - std::countl_zero(value | 1); }

unsigned rice_parameter(std::size_t count, std::size_t size) {
  return top_bit((size - count) / (count + 1));
}

void put_count(bit_writer& out, std::size_t count) {
  const auto width = top_bit(count + 1);
  out.put(std::uint64_t{1} << width, width + 1);
  out.put(low_bits(count + 1, width), width);
}

/// Each entry carries the top `ValueBits` bits of its value.
template <unsigned ValueBits>
packed_block encode(std::uint32_t index, block_format format, std::span<const float> magnitudes,
                    position_list positions, std::span<const float> values) {
  const auto k = rice_parameter(positions.size(), values.size());
  const auto tail = 1 + k + ValueBits;
  const auto most_bits = positions.size() * tail + (values.size() >> k);
  const auto buffer = std::make_shared<std::uint64_t[]>(most_bits / 64 + spare_words);
  bit_writer out(reinterpret_cast<std::byte*>(buffer.get()));
  put_count(out, positions.size());
  for (const float magnitude : magnitudes) {
    out.put(std::bit_cast<std::uint32_t>(magnitude), float_bits);
  }
  std::uint32_t next = 0;
  for (const auto position : positions) {
    const std::uint32_t gap = position - next;
    next = position + 1;
    const std::uint64_t value =
        std::bit_cast<std::uint32_t>(values[position]) >> (float_bits - ValueBits);
    auto zeros = gap >> k;
    while (zeros > 0 && zeros + tail > widest_field) {
      const auto run = std::min(zeros, widest_field);
      out.put(0, run);
      zeros -= run;
    }
    out.put(((value << k | low_bits(gap, k)) << 1 | 1) << zeros, zeros + tail);
  }
  return {index, format, out.bytes(), buffer};
}

[[noreturn]] void refuse_truncated(const packed_block& block) {
  throw protocol_error("block {} is truncated after {} bytes", block.index, block.bytes.size());
}

std::size_t take_count(bit_reader& in, const packed_block& block, std::size_t size) {
  const auto width = static_cast<unsigned>(std::min<std::uint64_t>(in.take_unary(), widest_field));
  const auto count = (std::uint64_t{1} << width | in.take(width)) - 1;
  if (in.overrun()) refuse_truncated(block);
  if (count > size) {
    throw protocol_error("block {} has more entries than its {} positions: {}", block.index, size,
                         count);
  }
  return count;
}

/// Returns the values for a sign bit of 0 and of 1.
std::array<float, 2> take_magnitudes(bit_reader& in, const packed_block& block) {
  const auto take = [&] {
    return std::bit_cast<float>(static_cast<std::uint32_t>(in.take(float_bits)));
  };
  const float first = take();
  const float second = std::signbit(first) ? take() : first;
  if (in.overrun()) refuse_truncated(block);
  if (!std::isfinite(first) || !std::isfinite(second)) {
    throw protocol_error("block {} has a non-finite magnitude: {}, {}", block.index, first, second);
  }
  if (std::signbit(second)) {
    throw protocol_error("block {} has a negative magnitude: {}", block.index, second);
  }
  return {std::abs(first), -second};
}

template <unsigned ValueBits, class Meaning>
void take_entries(bit_reader in, const packed_block& block, std::size_t size, Meaning value_of,
                  std::span<sparse_entry> entries) {
  const auto k = rice_parameter(entries.size(), size);
  const auto width = k + ValueBits;
  std::uint64_t next = 0;
  for (auto& entry : entries) {
    const auto window = in.peek();
    std::uint64_t zeros = std::countr_zero(window);
    std::uint64_t fields = 0;
    if (zeros + 1 + width <= widest_field) {
      fields = low_bits(window >> (zeros + 1), width);
      in.skip(zeros + 1 + width);
    } else {
      zeros = in.take_unary();
      fields = in.take(width);
    }
    if (in.overrun()) refuse_truncated(block);
    const auto position = next + (zeros << k | low_bits(fields, k));
    if (position >= size) {
      throw protocol_error("block {} has a position past the end of its {}: {}", block.index, size,
                           position);
    }
    entry = {static_cast<std::uint32_t>(position),
             value_of(static_cast<std::uint32_t>(fields >> k))};
    next = position + 1;
  }
  if (in.bits_left() >= 8) {
    throw protocol_error("block {} has trailing bytes: {}", block.index, in.bits_left() / 8);
  }
  if (in.peek() != 0) throw protocol_error("block {} has trailing bits", block.index);
}

}  // namespace

packed_block encode_signs(std::uint32_t index, const sign_choice& choice,
                          std::span<const float> values) {
  const bool shared = choice.positive == choice.negative;
  const std::array magnitudes{shared ? choice.positive : -choice.positive, choice.negative};
  const std::size_t sent = choice.positions.empty() ? 0 : shared ? 1 : 2;
  return encode<sign_bits>(index, block_format::signs, std::span(magnitudes).first(sent),
                           choice.positions, values);
}

packed_block encode_patch(std::uint32_t index, position_list positions,
                          std::span<const float> values) {
  return encode<float_bits>(index, block_format::patch, {}, positions, values);
}

std::size_t least_patch_bytes(std::size_t count, std::size_t size) {
  return count * (1 + rice_parameter(count, size) + float_bits) / 8 + 1;
}

std::span<const sparse_entry> decode_sparse(const packed_block& block, std::size_t size,
                                            std::vector<sparse_entry>& scratch) {
  bit_reader in(block.bytes);
  const auto count = take_count(in, block, size);
  if (scratch.size() < count) scratch.resize(count);
  const std::span entries(scratch.data(), count);
  if (block.format == block_format::patch) {
    const auto exact = [](std::uint32_t bits) { return std::bit_cast<float>(bits); };
    take_entries<float_bits>(in, block, size, exact, entries);
  } else {
    const auto values = count > 0 ? take_magnitudes(in, block) : std::array<float, 2>{};
    const auto shared = [&](std::uint32_t sign) { return values[sign]; };
    take_entries<sign_bits>(in, block, size, shared, entries);
  }
  return entries;
}

}  // namespace covey
