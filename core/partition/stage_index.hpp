#pragma once

#include <optional>
#include <vector>

#include "core/partition/problem.hpp"

namespace covey {

/// A bound allows this factor on its period, for sums that were made in another order.
inline constexpr double period_slack = 1 + 1e-11;

/// A tensor that must be transferred if a stage includes `layer`.
struct tensor_need {
  std::size_t layer = 0;
  std::size_t tensor = 0;
  bool to_sink = false;  ///< Otherwise it comes to the stage.
};

/// A layer that another sends a tensor to, if it is later, or reads one from.
struct layer_edge {
  std::size_t layer = 0;
  double bytes = 0;
};

/// Prefix sums and lists that give the cost of a stage without a loop over its layers. A stage is
/// the layers from `begin` up to but not including `end`. The problem must outlive it.
struct stage_index {
  explicit stage_index(const partition_problem& whole);

  double time(std::size_t node, std::size_t begin, std::size_t end) const {
    return time_before[node][end] - time_before[node][begin];
  }

  /// Infinite if the node may not run the layer.
  double allowed_time(std::size_t node, std::size_t layer) const {
    return next_forbidden[node][layer] == layer ? no_limit : layer_seconds(problem, layer, node);
  }

  double memory(std::size_t begin, std::size_t end) const {
    return memory_before[end] - memory_before[begin];
  }

  /// The end of the longest stage that pins allow, and that fits that much time and memory.
  std::size_t longest_stage(std::size_t node, std::size_t begin, double time, double memory) const;

  const partition_problem& problem;
  std::size_t layers;
  std::vector<std::size_t> hosts;  ///< The nodes that take layers, fastest first.
  std::vector<std::vector<double>> time_before;
  std::vector<std::vector<std::size_t>> next_forbidden;  ///< By node: the next layer it cannot run.
  std::vector<double> memory_before;
  std::vector<double> memory_limit;  ///< With room for rounding.
  bool memory_binds = false;

  /// Work is in a unit such that no node does more than `speed` of it in a second.
  std::vector<double> speed;
  std::vector<double> work_after;

  std::vector<std::vector<tensor_need>> needs;        ///< For a stage that begins here, by layer.
  std::vector<std::size_t> next_narrow_cut;           ///< The next cut with at most one tensor.
  std::vector<std::vector<double>> route_rate;        ///< The most bytes a second, [from][to].
  std::vector<std::optional<std::size_t>> identical;  ///< An earlier, identical node.
  std::vector<std::vector<layer_edge>> edges;         ///< By layer.
  double fastest_route = 0;                           ///< Between two nodes that take layers.
  double longest_period = 0;                          ///< No valid placement has a longer one.
};

/// Infinite if the placement breaks a pin, a memory limit or `max_splits`.
double valid_period(const stage_index& index, const placement& nodes);

/// The next period to try in a bisection.
double period_between(double low, double high);

}  // namespace covey
