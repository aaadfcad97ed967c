#include "core/sync/update_coder.hpp"

#include <algorithm>
#include <cmath>

namespace covey {

std::uint32_t bits_for_tensor(std::uint32_t bits, std::size_t size, std::size_t largest) {
  if (bits == exact_bits) return bits;
  const auto more = std::log2(static_cast<double>(largest) / static_cast<double>(size)) / 4;
  return std::min(max_grid_bits, bits + static_cast<std::uint32_t>(more));
}

std::size_t update_size(const block_map& blocks, std::uint32_t bits) {
  std::size_t bytes = 0;
  for (std::uint32_t index = 0; index < blocks.size(); ++index) {
    const auto& each = blocks[index];
    bytes += packed_size(each.range.size,
                         bits_for_tensor(bits, each.tensor_size, blocks.largest_tensor()));
  }
  return bytes;
}

update_coder::update_coder(const block_map& blocks, const compression_settings& method)
    : blocks_(blocks) {
  if (method.kind == compressor_kind::none) return;
  compressor_.emplace(method);
  zeros_ = left_out_ = std::vector<float>(max_block_size);
}

packed_block update_coder::pack(std::uint32_t index, std::span<const float> values,
                                std::uint32_t bits) {
  const auto& where = blocks_[index];
  if (compressor_ && bits != exact_bits) {
    return compressor_->pack(index, where.kind, values, std::span(zeros_).first(values.size()),
                             std::span(left_out_).first(values.size()));
  }
  return pack_grid(index, values,
                   bits_for_tensor(bits, where.tensor_size, blocks_.largest_tensor()));
}

}  // namespace covey
