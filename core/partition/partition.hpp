#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/partition/problem.hpp"
#include "core/units.hpp"

namespace covey {

enum class resource_kind : std::uint8_t { compute, link, egress, ingress };

/// A node's processor, one direction of its interface, or its link to `peer`.
struct resource {
  resource_kind kind = resource_kind::compute;
  std::size_t node = 0;
  std::size_t peer = 0;
};

struct placement_cost {
  double throughput = 0;  ///< Items a second. Zero where a tensor has no way to go.
  resource bottleneck;
  std::vector<double> node_memory;
};

/// Ignores pins, memory limits and `max_splits`.
placement_cost cost_of(const partition_problem& problem, const placement& nodes);

/// `node "shed"`, or `the link from "shed" to "gate"`, for example. With no names, nodes go by
/// index.
std::string describe(const resource& what, const std::vector<std::string>& node_names);

struct partition {
  placement nodes;
  double throughput = 0;
  double bound = 0;  ///< No valid placement has a higher throughput.
  bool optimal = false;
  std::uint64_t visited = 0;
};

/// The best valid placement, or the best that was found within `limit`. Throws `input_error` if
/// there is none: it says why, and for memory by how much, in the unit of the problem.
/// Of placements within a billionth of each other, it takes one with the fewest splits. Throughput
/// and bound are infinite where nothing takes time.
partition best_partition(const partition_problem& problem, std::optional<seconds> limit);

/// Says why a problem has no valid placement. It removes one kind of limit after another, until one
/// exists.
std::string explain_infeasibility(const partition_problem& problem);

/// The least extra memory that every node would need for a valid placement to exist. Zero if one
/// exists; unset if more memory would not help. The amount is always enough, but may not be the
/// least if the packing takes more than about a second to solve.
std::optional<double> memory_shortfall(const partition_problem& problem);

/// The factor on all bandwidths, of links and interfaces, below which no split is `least_gain`
/// times as fast as the best single node. Of several such factors, it is the nearest to 1. Unset if
/// faster links would not make splitting pay, or no single node can hold the model. Zero if
/// splitting pays on any slower links. After `limit`, only short searches are made, which may miss
/// a split.
std::optional<double> break_even_factor(const partition_problem& problem, seconds limit,
                                        double least_gain = 1);

// Simple placements to compare the best one with.

/// The nodes that take layers. Throws `input_error` if there are none.
std::vector<std::size_t> hosts_of(const partition_problem& problem);

/// The best node for the whole model, if any can hold it.
std::optional<placement> single_placement(const partition_problem& problem);

/// One stage for each node that takes layers, in their order, with equal numbers of layers.
placement even_placement(const partition_problem& problem);

/// Like `even_placement`, with the layers' memory in proportion to the nodes'. A node without a
/// limit counts as large as the largest; if none has a limit, all count as equal.
placement memory_placement(const partition_problem& problem);

/// Items a second for each node, where all that can hold the whole model run a copy of it, and
/// share the source's and the sink's links.
std::vector<double> replica_rates(const partition_problem& problem);

}  // namespace covey
