#pragma once

#include <cstdint>
#include <vector>

#include "core/layout.hpp"

namespace covey {

/// 64 kB of floats: small enough to stay in cache while it is packed or folded, and a multiple of
/// AdaComp's usual bins.
inline constexpr std::size_t max_block_size = 16'000;

struct block {
  extent range;
  std::uint32_t layer = 0;
  layer_kind kind = layer_kind::dense;
  std::uint32_t shard = 0;
  std::size_t tensor_size = 0;
};

/// The flat buffer cut into the units of transfer, compression and sharding. The cuts depend on
/// the model alone and no block spans two tensors. Blocks are dealt out so that every run of
/// layers loads the shards about evenly.
class block_map {
public:
  block_map(const model_layout& layout, std::uint32_t shards);

  std::uint32_t size() const { return static_cast<std::uint32_t>(blocks_.size()); }
  std::size_t layers() const { return layer_starts_.size() - 1; }
  std::size_t parameters() const { return blocks_.back().range.end(); }
  std::size_t largest_tensor() const { return largest_tensor_; }
  const block& operator[](std::uint32_t index) const { return blocks_[index]; }

  /// For an index that came from a peer: throws `protocol_error` if there is no such block.
  const block& at(std::uint32_t index) const;

  /// The layer's first block; for `layers()`, the end of the map.
  std::uint32_t first_of(std::size_t layer) const { return layer_starts_[layer]; }

private:
  std::vector<block> blocks_;
  std::vector<std::uint32_t> layer_starts_;
  std::size_t largest_tensor_ = 0;
};

}  // namespace covey
