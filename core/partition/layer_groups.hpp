#pragma once

#include <vector>

#include "core/partition/stage_index.hpp"

namespace covey {

/// For each layer, the first of the layers that tensors of more than `most_bytes` join it to.
std::vector<std::size_t> first_joined_layers(const stage_index& index, double most_bytes);

/// Layers that share a node in every placement within a period, since the tensors that join them
/// are too large for any link. Groups are numbered in the order of their first layers.
struct layer_groups {
  layer_groups(const stage_index& index, double period);

  std::size_t size() const { return first_layer.size(); }
  std::vector<std::size_t> heaviest_first() const;

  /// By group and node. Infinite where the node may not run one of the layers.
  std::vector<double> times(const stage_index& index) const;

  std::vector<std::size_t> of_layer;
  std::vector<std::size_t> first_layer;
  std::vector<double> work;  ///< In the unit of `stage_index::speed`.
};

}  // namespace covey
