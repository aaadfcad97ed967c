#include "core/partition/resource_usage.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace covey {

resource_usage::resource_usage(const partition_problem& problem)
    : problem_(problem),
      nodes_(problem.nodes.size()),
      first_flag_((3 + nodes_) * nodes_),
      loads_(first_flag_ + problem.tensors.size() * nodes_) {}

resource_usage::resource_usage(const partition_problem& problem, const placement& nodes)
    : resource_usage(problem) {
  if (nodes.size() != problem.layers.size() ||
      std::ranges::any_of(nodes, [&](std::size_t node) { return node >= nodes_; })) {
    throw std::invalid_argument(fmt::format("[{}] does not place {} layers on {} nodes",
                                            fmt::join(nodes, ", "), problem.layers.size(), nodes_));
  }
  for (std::size_t layer = 0; layer < nodes.size(); ++layer) {
    compute(nodes[layer], layer_seconds(problem, layer, nodes[layer]));
  }
  for (std::size_t index = 0; index < problem.tensors.size(); ++index) {
    const auto& tensor = problem.tensors[index];
    const auto owner = tensor.from ? nodes[*tensor.from] : problem.source;
    if (!owner) continue;
    for (const auto layer : tensor.to) deliver(index, *owner, nodes[layer]);
    if (tensor.is_result && problem.sink) deliver(index, *owner, *problem.sink);
  }
}

void resource_usage::deliver(std::size_t tensor, std::size_t from, std::size_t to) {
  const auto flag = first_flag_ + tensor * nodes_ + to;
  if (from == to || loads_[flag] < 0) return;
  add(flag, -1);
  const double bytes = problem_.tensors[tensor].bytes;
  const auto relay = problem_.relay;
  if (problem_.bandwidth[from][to] == 0 && relay && *relay != from && *relay != to) {
    hop(from, *relay, bytes);
    hop(*relay, to, bytes);
  } else {
    hop(from, to, bytes);
  }
}

void resource_usage::hop(std::size_t from, std::size_t to, double bytes) {
  const auto time_at = [&](double rate) {
    return rate == 0 || bytes == no_limit ? no_limit : bytes / rate;
  };
  add((3 + from) * nodes_ + to, time_at(problem_.bandwidth[from][to]));
  if (bytes == no_limit) return;
  for (const auto& [node, side] : {std::pair(from, nodes_), std::pair(to, 2 * nodes_)}) {
    const auto& end = problem_.nodes[node];
    if (end.interface_bytes_per_second != no_limit) {
      add(side + node, time_at(end.interface_bytes_per_second));
    }
    if (end.seconds_per_byte > 0 && bytes > 0) compute(node, bytes * end.seconds_per_byte);
  }
}

resource resource_usage::bottleneck() const {
  const auto all = loads();
  const auto index = static_cast<std::size_t>(std::ranges::max_element(all) - all.begin());
  const auto row = index / nodes_;
  const auto column = index % nodes_;
  if (row >= 3) return {resource_kind::link, row - 3, column};
  if (row == 0) return {resource_kind::compute, column};
  return {row == 1 ? resource_kind::egress : resource_kind::ingress, column};
}

placement_cost cost_of(const partition_problem& problem, const placement& nodes) {
  const resource_usage usage(problem, nodes);
  placement_cost cost{.throughput = 1 / usage.period(), .bottleneck = usage.bottleneck()};
  cost.node_memory.resize(problem.nodes.size());
  for (std::size_t layer = 0; layer < nodes.size(); ++layer) {
    cost.node_memory[nodes[layer]] += problem.layers[layer].memory;
  }
  return cost;
}

std::string describe(const resource& what, const std::vector<std::string>& node_names) {
  const auto name = [&](std::size_t node) {
    return node_names.empty() ? fmt::format("node {}", node) : '"' + node_names.at(node) + '"';
  };
  const auto node = name(what.node);
  if (what.kind == resource_kind::link) return "the link from " + node + " to " + name(what.peer);
  if (what.kind == resource_kind::egress) return "the outgoing interface of " + node;
  if (what.kind == resource_kind::ingress) return "the incoming interface of " + node;
  return node_names.empty() ? node : "node " + node;
}

}  // namespace covey
