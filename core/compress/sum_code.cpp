#include "core/compress/sum_code.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/compress/bit_stream.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

struct strided_header {
  float step;
  std::uint8_t bits, stride, phase, unused;
};

packed_block pack_levels(std::uint32_t index, block_format format,
                         std::span<const std::byte> header, std::span<const std::uint16_t> levels,
                         std::uint32_t bits) {
  const auto size = header.size() + (levels.size() * bits + 7) / 8;
  const auto bytes = std::make_shared<std::vector<std::byte>>(size + sizeof(std::uint64_t));
  auto* body = std::ranges::copy(header, bytes->data()).out;
  if (bits == widest_sum) {
    std::ranges::copy(std::as_bytes(levels), body);
  } else {
    bit_writer writer(body);
    for (const auto level : levels) writer.put(low_bits(level, bits), bits);
  }
  return {index, format, std::span(*bytes).first(size), bytes};
}

void add_packed_levels(std::uint32_t index, std::span<const std::byte> bytes, std::uint32_t bits,
                       std::span<std::uint16_t> sums) {
  if (bytes.size() != (sums.size() * bits + 7) / 8)
    throw protocol_error("block {} is not {} entries of {} bits", index, sums.size(), bits);
  if (bits == widest_sum) {
    std::ranges::transform(
        sums, std::span(reinterpret_cast<const std::uint16_t*>(bytes.data()), sums.size()),
        sums.begin(), std::plus<std::uint16_t>());
    return;
  }
  bit_reader reader(bytes);
  for (auto& sum : sums) sum += reader.take(bits);
}

}  // namespace

packed_block pack_masked(std::uint32_t index, std::span<const std::uint16_t> levels,
                         std::uint32_t bits) {
  return pack_levels(index, block_format::masked, {}, levels, bits);
}

void add_masked(const packed_block& block, std::uint32_t bits, std::span<std::uint16_t> sums) {
  if (block.format != block_format::masked)
    throw protocol_error("block {} has no mask", block.index);
  add_packed_levels(block.index, block.bytes, bits, sums);
}

void add_levels(std::span<const std::uint16_t> levels, const sum_code& code, float step,
                std::span<float> values) {
  const auto unused = widest_sum - code.bits;
  for (std::size_t at = 0; at < levels.size(); ++at) {
    const auto level = static_cast<std::int16_t>(levels[at] << unused) >> unused;
    values[code.position_of(at)] += step * static_cast<float>(level);
  }
}

packed_block pack_strided(std::uint32_t index, std::span<const float> values,
                          const sum_code& code) {
  std::vector<std::uint16_t> levels(code.entries_of(values.size()));
  float peak = 1e-30F;
  for (std::size_t at = 0; at < levels.size(); ++at)
    peak = std::max(peak, std::abs(values[code.position_of(at)]));
  const strided_header header{peak / code.top_level(), static_cast<std::uint8_t>(code.bits),
                              static_cast<std::uint8_t>(code.stride),
                              static_cast<std::uint8_t>(code.phase), 0};
  for (std::size_t at = 0; at < levels.size(); ++at)
    levels[at] = static_cast<std::uint16_t>(std::lrint(values[code.position_of(at)] / header.step));
  return pack_levels(index, block_format::strided, std::as_bytes(std::span(&header, 1)), levels,
                     code.bits);
}

void add_strided(const packed_block& block, std::span<float> sum) {
  strided_header header{};
  if (block.bytes.size() >= sizeof header) std::memcpy(&header, block.bytes.data(), sizeof header);
  const sum_code code{header.bits, header.stride, header.phase};
  if (!code.is_valid() || !std::isfinite(header.step * code.top_level()))
    throw protocol_error("block {} has a damaged header", block.index);
  std::vector<std::uint16_t> levels(code.entries_of(sum.size()));
  add_packed_levels(block.index, block.bytes.subspan(sizeof header), code.bits, levels);
  add_levels(levels, code, header.step, sum);
}

}  // namespace covey
