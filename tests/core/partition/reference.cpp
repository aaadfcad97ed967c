#include "tests/core/partition/reference.hpp"

#include <algorithm>
#include <random>

namespace covey::testing {
namespace {

using matrix = std::vector<std::vector<double>>;

/// Bytes on each link, or nothing if some tensor cannot get through.
std::optional<matrix> traffic(const partition_problem& problem, const placement& nodes) {
  const auto count = problem.nodes.size();
  matrix bytes(count, std::vector<double>(count));
  for (const auto& tensor : problem.tensors) {
    if (!tensor.from && !problem.source) continue;
    const auto from = tensor.from ? nodes[*tensor.from] : problem.source.value_or(0);
    for (std::size_t to = 0; to < count; ++to) {
      bool wanted = tensor.is_result && problem.sink == to;
      for (const auto layer : tensor.to) wanted |= nodes[layer] == to;
      if (!wanted || to == from) continue;
      if (tensor.bytes == no_limit) return std::nullopt;
      if (problem.bandwidth[from][to] > 0) {
        bytes[from][to] += tensor.bytes;
        continue;
      }
      const auto via = problem.relay.value_or(from);
      if (problem.bandwidth[from][via] == 0 || problem.bandwidth[via][to] == 0) return std::nullopt;
      bytes[from][via] += tensor.bytes;
      bytes[via][to] += tensor.bytes;
    }
  }
  return bytes;
}

template <class Visit>
void each_placement(const partition_problem& problem, placement& nodes, const Visit& visit) {
  if (count_splits(nodes) > problem.max_splits) return;
  if (nodes.size() == problem.layers.size()) return visit();
  for (std::size_t node = 0; node < problem.nodes.size(); ++node) {
    nodes.push_back(node);
    each_placement(problem, nodes, visit);
    nodes.pop_back();
  }
}

struct dice {
  std::mt19937_64 engine;

  std::size_t below(std::size_t count) { return engine() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  double up_to(std::size_t most) { return static_cast<double>(1 + below(most)); }
};

void add_tensors(partition_problem& problem, dice& roll) {
  const auto layers = problem.layers.size();
  const auto size = [&] {
    if (roll.one_in(25)) return roll.one_in(2) ? no_limit : 0;
    return roll.up_to(roll.one_in(3) ? 100 : 10);
  };
  problem.tensors.push_back(
      {.to = {0, roll.below(layers)}, .bytes = roll.up_to(9), .is_result = roll.one_in(9)});
  for (std::size_t layer = 0; layer < layers; ++layer) {
    const auto later = layers - layer - 1;
    do {
      partition_tensor tensor{
          .from = layer, .bytes = size(), .is_result = later == 0 || roll.one_in(9)};
      if (later > 0 && !roll.one_in(5)) tensor.to.push_back(layer + 1);
      while (later > 0 && roll.one_in(3)) tensor.to.push_back(layer + 1 + roll.below(later));
      problem.tensors.push_back(tensor);
    } while (roll.one_in(4));
  }
}

void add_nodes(partition_problem& problem, std::size_t count, dice& roll) {
  const bool alike = roll.one_in(4);
  const bool measured = roll.one_in(3);
  const bool cramped = roll.one_in(3);
  while (problem.nodes.size() < count) {
    partition_node node{.rate = roll.one_in(10) ? 0 : roll.up_to(4)};
    if (cramped) node.memory = roll.up_to(6 * problem.layers.size());
    if (roll.one_in(4)) node.interface_bytes_per_second = roll.up_to(20);
    if (roll.one_in(3)) node.seconds_per_byte = roll.up_to(8) / 32;
    while (measured && node.layer_seconds.size() < problem.layers.size()) {
      node.layer_seconds.push_back(roll.up_to(40) / 7);
    }
    problem.nodes.push_back(alike && !problem.nodes.empty() ? problem.nodes.back() : node);
  }
  const double scale = roll.one_in(3) ? 50 : roll.up_to(8) / 4;
  problem.bandwidth.assign(count, std::vector<double>(count));
  for (std::size_t from = 0; from < count; ++from) {
    for (std::size_t to = 0; to < count; ++to) {
      if (from == to || (!alike && roll.one_in(5))) continue;
      problem.bandwidth[from][to] = alike ? scale : scale * roll.up_to(4);
    }
  }
}

}  // namespace

double plain_period(const partition_problem& problem, const placement& nodes) {
  const auto bytes = traffic(problem, nodes);
  if (!bytes) return no_limit;
  double period = 0;
  for (std::size_t id = 0; id < problem.nodes.size(); ++id) {
    const auto& node = problem.nodes[id];
    double sent = 0;
    double received = 0;
    for (std::size_t peer = 0; peer < problem.nodes.size(); ++peer) {
      sent += (*bytes)[id][peer];
      received += (*bytes)[peer][id];
      if ((*bytes)[id][peer] > 0)
        period = std::max(period, (*bytes)[id][peer] / problem.bandwidth[id][peer]);
    }
    double busy = (sent + received) * node.seconds_per_byte;
    for (std::size_t layer = 0; layer < nodes.size(); ++layer) {
      if (nodes[layer] != id) continue;
      if (node.rate == 0) return no_limit;
      busy += node.layer_seconds.empty() ? problem.layers[layer].cost / node.rate
                                         : node.layer_seconds[layer];
    }
    period = std::max({period, busy, std::max(sent, received) / node.interface_bytes_per_second});
  }
  return period;
}

std::size_t count_splits(const placement& nodes) {
  std::size_t splits = 0;
  for (std::size_t layer = 1; layer < nodes.size(); ++layer)
    splits += nodes[layer] != nodes[layer - 1] ? 1 : 0;
  return splits;
}

double plain_excess(const partition_problem& problem, const placement& nodes) {
  if (count_splits(nodes) > problem.max_splits) return no_limit;
  std::vector<double> used(problem.nodes.size());
  double excess = 0;
  for (std::size_t layer = 0; layer < nodes.size(); ++layer) {
    const auto node = nodes[layer];
    if (problem.layers[layer].pin.value_or(node) != node) return no_limit;
    used[node] += problem.layers[layer].memory;
    excess = std::max(excess, used[node] - problem.nodes[node].memory);
  }
  return excess;
}

exhaustive_answer try_every_placement(const partition_problem& problem) {
  exhaustive_answer best;
  placement nodes;
  each_placement(problem, nodes, [&] {
    const double excess = plain_excess(problem, nodes);
    if (excess > best.shortfall || excess == no_limit) return;
    const double period = plain_period(problem, nodes);
    if (period == no_limit) return;
    best.shortfall = excess;
    if (excess > 0 || period > best.period * (1 + 1e-12)) return;
    const bool faster = period < best.period * (1 - 1e-12);
    best.splits = faster ? count_splits(nodes) : std::min(best.splits, count_splits(nodes));
    best.period = period;
  });
  return best;
}

partition_problem random_problem(std::uint64_t seed, int most_layers, int most_nodes) {
  dice roll{std::mt19937_64(seed)};
  const auto rather_many = [&](int most) {
    return 1 + std::max(roll.below(most), roll.below(most));
  };
  const auto nodes = rather_many(most_nodes);
  partition_problem problem{.max_splits = rather_many(6) - 1};
  problem.layers.resize(rather_many(most_layers));
  const bool pinned = roll.one_in(3);
  for (auto& layer : problem.layers) {
    layer = {.cost = roll.up_to(20) - 1, .memory = roll.up_to(9) - 1};
    if (pinned && roll.one_in(5)) layer.pin = roll.below(nodes);
  }
  add_tensors(problem, roll);
  add_nodes(problem, nodes, roll);
  for (auto* role : {&problem.source, &problem.sink, &problem.relay}) {
    if (roll.one_in(3)) *role = roll.below(nodes);
  }
  return problem;
}

}  // namespace covey::testing
