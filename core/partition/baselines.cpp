#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/partition/resource_usage.hpp"
#include "core/partition/search.hpp"

namespace covey {
namespace {

/// A layer goes to the host in whose share its middle lies.
placement in_proportion(const std::vector<double>& sizes, const std::vector<std::size_t>& hosts,
                        std::vector<double> shares) {
  std::partial_sum(shares.begin(), shares.end(), shares.begin());
  const double total = std::reduce(sizes.begin(), sizes.end());
  placement nodes;
  std::size_t rank = 0;
  double before = 0;
  for (const double size : sizes) {
    const double middle = before + size / 2;
    while (rank + 1 < hosts.size() && middle * shares.back() > shares[rank] * total) ++rank;
    nodes.push_back(hosts[rank]);
    before += size;
  }
  return nodes;
}

/// One copy of the model: the share of each resource that it takes when it runs alone.
struct replica {
  std::size_t node;
  double rate_alone;
  std::vector<double> shares;
};

}  // namespace

std::vector<std::size_t> hosts_of(const partition_problem& problem) {
  std::vector<std::size_t> hosts;
  for (std::size_t node = 0; node < problem.nodes.size(); ++node) {
    if (problem.nodes[node].rate > 0) hosts.push_back(node);
  }
  if (hosts.empty()) throw input_error("no node takes layers");
  return hosts;
}

std::optional<placement> single_placement(const partition_problem& problem) {
  auto nodes = search_placements(stage_index(problem), {.splits = 0}).nodes;
  if (nodes.empty()) return std::nullopt;
  return nodes;
}

placement even_placement(const partition_problem& problem) {
  const auto hosts = hosts_of(problem);
  return in_proportion(std::vector(problem.layers.size(), 1.0), hosts,
                       std::vector(hosts.size(), 1.0));
}

placement memory_placement(const partition_problem& problem) {
  const auto hosts = hosts_of(problem);
  double largest = 0;
  for (const auto node : hosts) {
    const double memory = problem.nodes[node].memory;
    if (memory != no_limit) largest = std::max(largest, memory);
  }
  std::vector<double> shares(hosts.size());
  std::ranges::transform(hosts, shares.begin(), [&](std::size_t node) {
    return largest > 0 ? std::min(problem.nodes[node].memory, largest) : 1;
  });
  std::vector<double> sizes(problem.layers.size());
  std::ranges::transform(problem.layers, sizes.begin(), &partition_layer::memory);
  if (std::reduce(sizes.begin(), sizes.end()) == 0) std::ranges::fill(sizes, 1);
  return in_proportion(sizes, hosts, shares);
}

std::vector<double> replica_rates(const partition_problem& problem) {
  const stage_index index(problem);
  std::vector<double> rates(problem.nodes.size());
  std::vector<replica> growing;
  for (const auto node : index.hosts) {
    if (index.longest_stage(node, 0, no_limit, index.memory_limit[node]) < index.layers) continue;
    const resource_usage usage(problem, placement(index.layers, node));
    if (usage.period() == 0) rates[node] = no_limit;
    if (usage.period() == 0 || usage.period() == no_limit) continue;
    auto& copy = growing.emplace_back(replica{node, 1 / usage.period()});
    for (const double load : usage.loads()) copy.shares.push_back(load / usage.period());
  }
  // All copies speed up in proportion, and each stops when a resource that it uses is full.
  std::vector<double> spare(growing.empty() ? 0 : growing[0].shares.size(), 1);
  while (!growing.empty()) {
    std::vector<double> demand(spare.size());
    for (const auto& copy : growing) {
      std::ranges::transform(demand, copy.shares, demand.begin(), std::plus{});
    }
    double step = no_limit;
    std::size_t full = 0;
    for (std::size_t at = 0; at < spare.size(); ++at) {
      if (demand[at] == 0 || spare[at] / demand[at] >= step) continue;
      step = spare[at] / demand[at];
      full = at;
    }
    for (std::size_t at = 0; at < spare.size(); ++at) {
      spare[at] = std::max(0.0, spare[at] - step * demand[at]);
    }
    for (const auto& copy : growing) rates[copy.node] += step * copy.rate_alone;
    std::erase_if(growing, [&](const replica& copy) { return copy.shares[full] > 0; });
  }
  return rates;
}

}  // namespace covey
