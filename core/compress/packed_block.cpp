#include "core/compress/packed_block.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "core/compress/grid_format.hpp"
#include "core/compress/selector.hpp"
#include "core/compress/sparse_format.hpp"
#include "core/compress/sum_code.hpp"
#include "core/error.hpp"
#include "core/maths/kernels.hpp"
#include "core/maths/vector.hpp"

namespace covey {
namespace {

std::span<const float> dense_values(const packed_block& block, std::size_t size) {
  const auto expected = size * sizeof(float);
  if (block.bytes.size() != expected) {
    throw protocol_error("block {} {}: it has {} bytes, not {}", block.index,
                         block.bytes.size() < expected ? "is truncated" : "has trailing bytes",
                         block.bytes.size(), expected);
  }
  return {reinterpret_cast<const float*>(block.bytes.data()), size};
}

/// Valid until this thread's next call.
std::span<const sparse_entry> sparse_entries(const packed_block& block, std::size_t size) {
  thread_local std::vector<sparse_entry> scratch;
  return decode_sparse(block, size, scratch);
}

}  // namespace

packed_block pack_dense(std::uint32_t index, std::span<const float> values) {
  auto copy = std::make_shared<const std::vector<float>>(values.begin(), values.end());
  return {index, block_format::dense, std::as_bytes(std::span(*copy)), copy};
}

packed_block pack_exact(std::uint32_t index, std::span<const float> before,
                        std::span<const float> after) {
  if (before.size() != after.size()) {
    throw std::invalid_argument(
        fmt::format("block {} had {} entries, and now has {}", index, before.size(), after.size()));
  }
  const auto changed = kernels().count_changed(before.data(), after.data(), after.size());
  if (least_patch_bytes(changed, after.size()) < after.size_bytes()) {
    thread_local selector select;
    auto patch = encode_patch(index, select.changed(before, after), after);
    if (patch.bytes.size() < after.size_bytes()) return patch;
  }
  return pack_dense(index, after);
}

void add_update(const packed_block& block, float weight, std::span<float> sum) {
  if (block.format == block_format::dense) {
    add_scaled(sum, weight, dense_values(block, sum.size()));
  } else if (block.format == block_format::signs) {
    for (const auto [at, value] : sparse_entries(block, sum.size())) sum[at] += weight * value;
  } else if (block.format == block_format::grid) {
    add_grid(block, weight, sum);
  } else {
    throw protocol_error("block {} has the wrong format for an update: {}", block.index,
                         static_cast<int>(block.format));
  }
}

double update_norm_squared(const packed_block& block, std::size_t size) {
  if (block.format == block_format::dense) return norm_squared(dense_values(block, size));
  double square = 0;
  for (const auto entry : sparse_entries(block, size)) square += double{entry.value} * entry.value;
  return square;
}

void apply_download(const packed_block& block, std::span<float> model) {
  if (block.format == block_format::dense) {
    std::ranges::copy(dense_values(block, model.size()), model.begin());
  } else if (block.format == block_format::patch) {
    for (const auto [at, value] : sparse_entries(block, model.size())) model[at] = value;
  } else if (block.format == block_format::signs) {
    add_update(block, 1, model);
  } else if (block.format == block_format::strided) {
    add_strided(block, model);
  } else {
    throw protocol_error("block {} has the wrong format for a download: {}", block.index,
                         static_cast<int>(block.format));
  }
}

}  // namespace covey
