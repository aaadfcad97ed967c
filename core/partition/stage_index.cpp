#include "core/partition/stage_index.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/error.hpp"
#include "core/partition/resource_usage.hpp"

namespace covey {
namespace {

/// Sums in another order differ by less than this share, so comparisons leave that much room.
constexpr double rounding = 1e-13;

void index_times(stage_index& index) {
  const auto& problem = index.problem;
  std::vector<double> work(index.layers, no_limit);
  for (std::size_t node = 0; node < problem.nodes.size(); ++node) {
    auto& before = index.time_before.emplace_back(1, 0.0);
    for (std::size_t layer = 0; layer < index.layers; ++layer) {
      const double time = layer_seconds(problem, layer, node);
      before.push_back(before.back() + (std::isfinite(time) ? time : 0));
    }
    const double speed =
        index.speed.emplace_back(std::isnormal(before.back()) ? 1 / before.back() : 1);
    auto& forbidden = index.next_forbidden.emplace_back(index.layers + 1, index.layers);
    for (auto layer = index.layers; layer-- > 0;) {
      const double time = layer_seconds(problem, layer, node);
      const bool allowed = std::isfinite(time) && problem.layers[layer].pin.value_or(node) == node;
      forbidden[layer] = allowed ? forbidden[layer + 1] : layer;
      if (allowed) work[layer] = std::min(work[layer], time * speed);
    }
    if (problem.nodes[node].rate > 0) index.hosts.push_back(node);
  }
  std::ranges::sort(index.hosts, {},
                    [&](std::size_t node) { return std::pair(-index.speed[node], node); });
  index.work_after.resize(index.layers + 1);
  for (auto layer = index.layers; layer-- > 0;) {
    index.work_after[layer] = index.work_after[layer + 1] + work[layer] * (1 - 100 * rounding);
  }
}

void index_memory(stage_index& index) {
  index.memory_before = {0};
  for (const auto& layer : index.problem.layers) {
    index.memory_before.push_back(index.memory_before.back() + layer.memory);
  }
  const double total = index.memory_before.back();
  if (!std::isfinite(total))
    throw input_error("the layers' memory is not finite; use a larger unit");
  for (const auto& node : index.problem.nodes) {
    index.memory_limit.push_back(std::min(node.memory, total) + total * rounding);
    index.memory_binds |= node.rate > 0 && node.memory < total;
  }
}

void index_needs(stage_index& index) {
  const auto& problem = index.problem;
  index.needs.resize(index.layers);
  for (std::size_t id = 0; id < problem.tensors.size(); ++id) {
    const auto& tensor = problem.tensors[id];
    if (!tensor.from && !problem.source) continue;
    auto consumers = tensor.to;
    std::ranges::sort(consumers);
    std::size_t begin = tensor.from ? *tensor.from + 1 : 0;
    for (const auto consumer : consumers) {
      for (; begin <= consumer; ++begin) index.needs[begin].push_back({consumer, id});
    }
    if (tensor.from && tensor.is_result && problem.sink) {
      for (begin = 0; begin <= *tensor.from; ++begin) {
        index.needs[begin].push_back({*tensor.from, id, true});
      }
    }
  }
  for (auto& needs : index.needs) std::ranges::sort(needs, {}, &tensor_need::layer);
}

void index_edges(stage_index& index) {
  index.edges.resize(index.layers);
  for (const auto& tensor : index.problem.tensors) {
    if (!tensor.from) continue;
    for (const auto consumer : tensor.to) {
      index.edges[*tensor.from].push_back({consumer, tensor.bytes});
      index.edges[consumer].push_back({*tensor.from, tensor.bytes});
    }
  }
}

void index_narrow_cuts(stage_index& index) {
  index.next_narrow_cut.assign(index.layers + 1, index.layers);
  for (auto cut = index.layers; cut-- > 0;) {
    const auto crossing = std::ranges::count_if(index.needs[cut], [&](const tensor_need& need) {
      return !need.to_sink && index.problem.tensors[need.tensor].from;
    });
    index.next_narrow_cut[cut] = crossing <= 1 ? cut : index.next_narrow_cut[cut + 1];
  }
}

double link_rate(const partition_problem& problem, std::size_t from, std::size_t to) {
  return std::min({problem.bandwidth[from][to], problem.nodes[from].interface_bytes_per_second,
                   problem.nodes[to].interface_bytes_per_second});
}

double rate_of_route(const partition_problem& problem, std::size_t from, std::size_t to) {
  if (from == to) return no_limit;
  const auto relay = problem.relay;
  if (problem.bandwidth[from][to] > 0 || !relay || *relay == from || *relay == to) {
    return link_rate(problem, from, to);
  }
  return std::min({link_rate(problem, from, *relay), link_rate(problem, *relay, to),
                   0.5 / std::abs(problem.nodes[*relay].seconds_per_byte)});
}

bool interchangeable(const stage_index& index, std::size_t a, std::size_t b) {
  const auto& problem = index.problem;
  const auto traits = [&](std::size_t node) {
    const auto& host = problem.nodes[node];
    return std::tie(host.rate, host.memory, host.interface_bytes_per_second, host.seconds_per_byte,
                    host.layer_seconds, index.next_forbidden[node]);
  };
  const auto& links = problem.bandwidth;
  if (traits(a) != traits(b) || links[a][b] != links[b][a]) return false;
  for (const auto role : {problem.source, problem.sink, problem.relay}) {
    if (role == a || role == b) return false;
  }
  for (std::size_t other = 0; other < links.size(); ++other) {
    if (other == a || other == b) continue;
    if (links[a][other] != links[b][other] || links[other][a] != links[other][b]) return false;
  }
  return true;
}

/// An upper bound: the slowest node runs everything, and every tensor takes the slowest link twice.
double period_upper_bound(const stage_index& index) {
  const auto& problem = index.problem;
  double bytes = 0;
  for (const auto& tensor : problem.tensors) {
    if (tensor.bytes != no_limit) bytes += tensor.bytes * static_cast<double>(tensor.to.size() + 1);
  }
  double compute = 0;
  double per_byte = 0;
  for (std::size_t node = 0; node < problem.nodes.size(); ++node) {
    compute = std::max(compute, index.time(node, 0, index.layers));
    per_byte = std::max(per_byte, problem.nodes[node].seconds_per_byte);
    for (std::size_t peer = 0; peer < problem.nodes.size(); ++peer) {
      const double rate = link_rate(problem, node, peer);
      if (peer != node && rate > 0) per_byte = std::max(per_byte, 1 / rate);
    }
  }
  const double ceiling = 2 * (compute + 2 * bytes * per_byte);
  if (!std::isfinite(ceiling)) {
    throw input_error("the sum of the times is not finite; use a larger unit");
  }
  return ceiling;
}

}  // namespace

stage_index::stage_index(const partition_problem& whole)
    : problem(whole), layers(whole.layers.size()) {
  check_problem(problem);
  index_times(*this);
  index_memory(*this);
  index_needs(*this);
  index_edges(*this);
  index_narrow_cuts(*this);
  const auto nodes = problem.nodes.size();
  route_rate.resize(nodes);
  identical.resize(nodes);
  for (std::size_t node = 0; node < nodes; ++node) {
    for (std::size_t peer = 0; peer < nodes; ++peer) {
      route_rate[node].push_back(rate_of_route(problem, node, peer));
      if (peer < node && interchangeable(*this, peer, node)) identical[node] = peer;
    }
  }
  for (const auto node : hosts) {
    for (const auto peer : hosts) {
      if (peer != node) fastest_route = std::max(fastest_route, route_rate[node][peer]);
    }
  }
  longest_period = period_upper_bound(*this);
}

std::size_t stage_index::longest_stage(std::size_t node, std::size_t begin, double time,
                                       double memory) const {
  auto end = next_forbidden[node][begin];
  // A binary search without branches, since this is the innermost loop of the search.
  const auto shorten = [&](const std::vector<double>& before, double room) {
    auto last = begin;
    for (auto count = end - begin + 1; count > 1; count -= count / 2) {
      last += before[last + count / 2] - before[begin] <= room ? count / 2 : 0;
    }
    end = last;
  };
  shorten(time_before[node], time);
  if (memory_binds) shorten(memory_before, memory);
  return end;
}

double valid_period(const stage_index& index, const placement& nodes) {
  const auto stages = placed_stages(nodes);
  if (stages.size() - 1 > index.problem.max_splits) return no_limit;
  auto free_memory = index.memory_limit;
  for (const auto& [node, first, last] : stages) {
    free_memory[node] -= index.memory(first, last + 1);
    if (index.next_forbidden[node][first] <= last) return no_limit;
    if (index.memory_binds && free_memory[node] < 0) return no_limit;
  }
  return resource_usage(index.problem, nodes).period();
}

double period_between(double low, double high) {
  return low > 0 ? std::sqrt(low) * std::sqrt(high) : high / 2;
}

}  // namespace covey
