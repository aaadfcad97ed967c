#include <fmt/core.h>

#include <algorithm>

#include "core/partition/partition.hpp"
#include "core/partition/search.hpp"

namespace covey {
namespace {

/// A valid placement; empty if a short search finds none.
placement any_placement(const partition_problem& problem) {
  return search_placements(stage_index(problem), {.any = true, .visits = 200'000}).nodes;
}

partition_problem with_more_memory(partition_problem problem, double extra) {
  for (auto& node : problem.nodes) node.memory += extra;
  return problem;
}

double excess_memory(const partition_problem& problem, const placement& nodes) {
  const auto used = cost_of(problem, nodes).node_memory;
  double excess = 0;
  for (std::size_t node = 0; node < used.size(); ++node) {
    excess = std::max(excess, used[node] - problem.nodes[node].memory);
  }
  return excess;
}

std::optional<std::string> explain_pins(const partition_problem& problem) {
  placement pins;
  for (std::size_t layer = 0; layer < problem.layers.size(); ++layer) {
    const auto pin = problem.layers[layer].pin;
    if (!pin) continue;
    if (layer_seconds(problem, layer, *pin) == no_limit) {
      return fmt::format("layer {} is pinned to node {}, which cannot run it", layer, *pin);
    }
    pins.push_back(*pin);
  }
  const auto stages = placed_stages(pins).size();
  if (stages == 0 || stages - 1 <= problem.max_splits) return std::nullopt;
  return fmt::format("the pins need max_splits to be at least {}, but it is {}", stages - 1,
                     problem.max_splits);
}

std::string explain_memory(const partition_problem& problem, double shortfall) {
  double needed = 0;
  for (const auto& layer : problem.layers) needed += layer.memory;
  double offered = 0;
  for (const auto& node : problem.nodes) offered += node.rate > 0 ? node.memory : 0;
  const auto cause =
      offered < needed
          ? fmt::format("the layers need {:.12g} and the nodes have {:.12g}", needed, offered)
          : fmt::format("the layers cannot be packed with these pins and links and max_splits = {}",
                        problem.max_splits);
  return fmt::format("memory is short by {:.12g} on each node; {}", shortfall, cause);
}

/// For a problem without memory limits.
std::string explain_routes(const partition_problem& problem) {
  auto relaxed = problem;
  while (relaxed.max_splits < problem.layers.size() - 1) {
    relaxed.max_splits = 2 * relaxed.max_splits + 1;
    if (const auto nodes = any_placement(relaxed); !nodes.empty()) {
      return fmt::format("max_splits is {}, too few to get around the missing links; {} would do",
                         problem.max_splits, placed_stages(nodes).size() - 1);
    }
  }
  for (auto& links : relaxed.bandwidth) std::ranges::fill(links, no_limit);
  for (auto& node : relaxed.nodes) node.interface_bytes_per_second = no_limit;
  if (const auto nodes = any_placement(relaxed); !nodes.empty()) {
    return fmt::format("a tensor has no way to go; one choice needs {}, which is missing",
                       describe(cost_of(problem, nodes).bottleneck, {}));
  }
  return "a value that cannot leave its node is needed on another, or no node can run some layer";
}

}  // namespace

std::optional<double> memory_shortfall(const partition_problem& problem) {
  if (!any_placement(problem).empty()) return 0;
  const auto unlimited = any_placement(with_more_memory(problem, no_limit));
  if (unlimited.empty()) return std::nullopt;
  double enough = excess_memory(problem, unlimited);
  for (double too_little = 0; enough - too_little > 1e-9 * enough;) {
    const double extra = (too_little + enough) / 2;
    const auto nodes = any_placement(with_more_memory(problem, extra));
    const double excess = nodes.empty() ? no_limit : excess_memory(problem, nodes);
    if (excess > extra) too_little = extra;
    enough = std::min(enough, excess);
  }
  return enough;
}

std::string explain_infeasibility(const partition_problem& problem) {
  if (std::ranges::none_of(problem.nodes, [](const auto& node) { return node.rate > 0; })) {
    return "every node has a rate of 0";
  }
  if (const auto pins = explain_pins(problem)) return *pins;
  if (const auto shortfall = memory_shortfall(problem)) return explain_memory(problem, *shortfall);
  return explain_routes(with_more_memory(problem, no_limit));
}

}  // namespace covey
