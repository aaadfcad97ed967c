#include "core/partition/layer_groups.hpp"

#include <algorithm>
#include <numeric>

namespace covey {

std::vector<std::size_t> first_joined_layers(const stage_index& index, double most_bytes) {
  std::vector<std::size_t> parent(index.layers);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root_of = [&](std::size_t layer) {
    while (parent[layer] != layer) layer = parent[layer] = parent[parent[layer]];
    return layer;
  };
  for (const auto& tensor : index.problem.tensors) {
    if (!tensor.from || (tensor.bytes != no_limit && !(tensor.bytes > most_bytes))) continue;
    for (const auto consumer : tensor.to) {
      const auto a = root_of(*tensor.from);
      const auto b = root_of(consumer);
      parent[std::max(a, b)] = std::min(a, b);
    }
  }
  for (std::size_t layer = 0; layer < index.layers; ++layer) parent[layer] = root_of(layer);
  return parent;
}

layer_groups::layer_groups(const stage_index& index, double period) : of_layer(index.layers) {
  const auto first = first_joined_layers(index, index.fastest_route * period * period_slack);
  for (std::size_t layer = 0; layer < index.layers; ++layer) {
    if (first[layer] == layer) {
      of_layer[layer] = size();
      first_layer.push_back(layer);
      work.push_back(0);
    }
    of_layer[layer] = of_layer[first[layer]];
    work[of_layer[layer]] += index.work_after[layer] - index.work_after[layer + 1];
  }
}

std::vector<std::size_t> layer_groups::heaviest_first() const {
  std::vector<std::size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t group) { return work[group]; });
  return order;
}

std::vector<double> layer_groups::times(const stage_index& index) const {
  const auto nodes = index.problem.nodes.size();
  std::vector<double> sums(size() * nodes);
  for (std::size_t node = 0; node < nodes; ++node) {
    for (std::size_t layer = 0; layer < index.layers; ++layer) {
      sums[of_layer[layer] * nodes + node] += index.allowed_time(node, layer);
    }
  }
  return sums;
}

}  // namespace covey
