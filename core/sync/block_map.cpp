#include "core/sync/block_map.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace covey {

block_map::block_map(const model_layout& layout, std::uint32_t shards) {
  std::vector<std::size_t> loads(shards);
  for (std::uint32_t index = 0; index < layout.layers.size(); ++index) {
    const auto& layer = layout.layers[index];
    layer_starts_.push_back(size());
    for (const auto& tensor : layer.tensors) {
      largest_tensor_ = std::max(largest_tensor_, tensor.size);
      for (auto offset = tensor.offset; offset < tensor.end(); offset += max_block_size) {
        const extent range{offset, std::min(max_block_size, tensor.end() - offset)};
        const auto lightest = std::ranges::min_element(loads);
        *lightest += range.size;
        blocks_.push_back({range, index, layer.kind,
                           static_cast<std::uint32_t>(lightest - loads.begin()), tensor.size});
      }
    }
  }
  layer_starts_.push_back(size());
}

const block& block_map::at(std::uint32_t index) const {
  if (index >= size()) throw protocol_error("the model has {} blocks, and no {}", size(), index);
  return blocks_[index];
}

}  // namespace covey
