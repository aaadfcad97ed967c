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
  std::vector<std::string> pins;   ///< Layers, by name or by number.
  std::uint32_t hub_threads = 0;   ///< Those that it runs at full speed on the hub's machine.
  std::vector<double> row_shares;  ///< As in `layer_timings`, as is the next. Both may be empty.
  std::vector<double> prompt_shares;
};

/// What is known of the nodes, the hub first.
struct cluster_figures {
  std::vector<node_figures> nodes;
  std::vector<std::vector<double>> bytes_per_second;  ///< [from][to]. Zero: through the hub.
  std::vector<std::vector<seconds>> round_trips;
  std::uint32_t source = hub;
  double hub_cores = 1;
  bool may_bundle = false;  ///< No item waits for another to be read, and every node takes bundles.
};

enum class placement_kind : std::uint8_t {
  optimal,
  single,
  even,
  memory,
  replicate,
  pipeline,
  cuts
};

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

struct generation_rates {
  seconds token_time{};  ///< For a sequence that runs alone.
  double prompt_tokens_per_second = 0;
};

/// Throughputs are predictions, in items a second.
struct pipeline_plan {
  std::vector<stage_lane> lanes;  ///< One, except for replicas.
  std::vector<double> lane_rates;
  std::size_t window = 1;
  std::size_t bundle = 1;  ///< Items in one message.
  std::vector<std::uint64_t> node_memory;
  double throughput = 0;
  double merit =
      0;  ///< What the planner maximises. It is the throughput, but for a language model.
  std::string bottleneck;
  std::vector<std::uint32_t> limiting_nodes;  ///< The bottleneck's node, or its link's two ends.

  std::optional<double> bound;  ///< From a search: no placement within `max_splits` is faster.
  std::optional<double> single_throughput;  ///< Unset where no node can hold the whole model.
  std::optional<double> replica_throughput;
  /// With the typical link slower than this, and the others in proportion, splitting does not pay.
  std::optional<double> break_even_bytes_per_second;
  std::optional<generation_rates> generation;  ///< For a language model.
  std::vector<std::string> node_names;
};

/// Throws `input_error` if the rules cannot be met: for memory, it says by how much.
pipeline_plan make_plan(const model_outline& model, const cluster_figures& figures,
                        const placement_rules& rules);

/// The plan with these stages, of which several lanes are whole copies. Unset if a node has left,
/// or lacks the memory.
std::optional<pipeline_plan> plan_with_lanes(const model_outline& model,
                                             const cluster_figures& figures,
                                             const placement_rules& rules,
                                             const std::vector<stage_lane>& lanes);

/// Whether the stages have each layer once, in order, and on nodes that take layers.
bool is_runnable(const model_outline& model, const cluster_figures& figures,
                 const stage_lane& stages);

}  // namespace covey
