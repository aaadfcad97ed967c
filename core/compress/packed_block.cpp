#include "core/compress/packed_block.hpp"

#include <algorithm>
#include <vector>

#include "core/error.hpp"
#include "core/maths/vector.hpp"

namespace covey {
namespace {

std::span<const float> dense_values(const packed_block& block, std::size_t size) {
  if (block.format != block_format::dense || block.bytes.size() != size * sizeof(float)) {
    throw protocol_error("block {} has {} bytes, not {}", block.index, block.bytes.size(),
                         size * sizeof(float));
  }
  return {reinterpret_cast<const float*>(block.bytes.data()), size};
}

}  // namespace

packed_block pack_dense(std::uint32_t index, std::span<const float> values) {
  auto copy = std::make_shared<const std::vector<float>>(values.begin(), values.end());
  return {index, block_format::dense, std::as_bytes(std::span(*copy)), copy};
}

void add_update(const packed_block& block, float weight, std::span<float> sum) {
  add_scaled(sum, weight, dense_values(block, sum.size()));
}

void apply_download(const packed_block& block, std::span<float> model) {
  std::ranges::copy(dense_values(block, model.size()), model.begin());
}

}  // namespace covey
