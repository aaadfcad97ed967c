#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/inference/outline.hpp"
#include "core/pipeline/protocol.hpp"

namespace covey {

struct node_figures {
  std::string name;
  std::vector<double> layer_seconds;  ///< Empty for the hub, and for a station that has left.
  std::optional<std::uint64_t> memory;
  std::vector<std::string> pins;  ///< Layers, by name or by number.
  std::uint32_t hub_threads = 0;  ///< Those that it runs at full speed on the hub's machine.
};

/// What is known of the nodes, the hub first.
struct cluster_figures {
  std::vector<node_figures> nodes;
  std::vector<std::vector<double>> bytes_per_second;  ///< [from][to]. Zero: through the hub.
  seconds round_trip{};                               ///< The longest.
  std::uint32_t source = hub;
  double hub_cores = 1;
};

enum class placement_kind : std::uint8_t { optimal, single, even, memory, replicate, cuts };

struct placement_rules {
  placement_kind kind = placement_kind::optimal;
  std::vector<std::size_t> cuts;  ///< The first layer of each stage but the first.
  std::size_t max_splits = 3;
  seconds search_time{2};
  bool fresh_items = false;  ///< Admit so few that none waits long in a queue.
  bool finds_break_even = false;
};

struct planned_stage {
  std::uint32_t node = 0;
  layer_run layers;
  seconds time{};
};

/// The stages that an item passes through.
using stage_lane = std::vector<planned_stage>;

/// Throughputs are predictions, in items a second.
struct pipeline_plan {
  std::vector<stage_lane> lanes;  ///< One, except for replicas.
  std::vector<double> lane_rates;
  std::size_t window = 1;
  std::vector<std::uint64_t> node_memory;
  double throughput = 0;
  std::string bottleneck;
  std::vector<std::uint32_t> limiting_nodes;  ///< The bottleneck's node, or its link's two ends.

  std::optional<double> bound;  ///< From a search: no placement within `max_splits` is faster.
  std::optional<double> single_throughput;  ///< Unset where no node can hold the whole model.
  std::optional<double> replica_throughput;
  /// With the typical link slower than this, and the others in proportion, splitting does not pay.
  std::optional<double> break_even_bytes_per_second;
};

/// Throws `input_error` if the rules cannot be met: for memory, it says by how much.
pipeline_plan make_plan(const model_outline& model, const cluster_figures& figures,
                        const placement_rules& rules);

/// The predicted throughput of these stages under the given figures.
double throughput_of(const model_outline& model, const cluster_figures& figures,
                     const stage_lane& stages);

}  // namespace covey
