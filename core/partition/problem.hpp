#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

// The problem of choosing a node for each layer of a model. Layers, tensors and nodes are named by
// index, and all amounts are for one item.

namespace covey {

inline constexpr double no_limit = std::numeric_limits<double>::infinity();

struct partition_layer {
  double cost = 0;
  double memory = 0;
  std::optional<std::size_t> pin;
};

/// A tensor is sent once to each node that needs it, straight from the node that made it.
struct partition_tensor {
  std::optional<std::size_t> from;  ///< Unset: an input of the model, which the source has.
  std::vector<std::size_t> to;
  double bytes = 0;        ///< `no_limit` for a value that cannot leave its node.
  bool is_result = false;  ///< The sink needs it too.
};

struct partition_node {
  double rate = 1;  ///< Zero for a node that takes no layers.
  double memory = no_limit;
  std::vector<double> layer_seconds;  ///< Measured. If given, they replace cost over rate.
  double interface_bytes_per_second = no_limit;  ///< Shared by its links, in each direction.
  double seconds_per_byte = 0;  ///< Compute that is lost to each byte that it sends or receives.
};

struct partition_problem {
  std::vector<partition_layer> layers;  ///< In topological order.
  std::vector<partition_tensor> tensors;
  std::vector<partition_node> nodes;
  std::vector<std::vector<double>> bandwidth;  ///< Bytes a second, [from][to]. Zero is no link.
  std::size_t max_splits = 3;
  std::optional<std::size_t> source;  ///< Unset: inputs are wherever they are needed.
  std::optional<std::size_t> sink;    ///< Unset: results stay where they are.
  std::optional<std::size_t> relay;   ///< Passes tensors on between nodes that have no link.
};

/// The node of each layer.
using placement = std::vector<std::size_t>;

/// Throws `input_error` unless sizes agree, indices are in range, tensors go forward, and numbers
/// are neither negative nor NaN.
void check_problem(const partition_problem& problem);

/// Infinite on a node that takes no layers.
double layer_seconds(const partition_problem& problem, std::size_t layer, std::size_t node);

/// The layers from `first` to `last`, both included.
struct placed_stage {
  std::size_t node = 0;
  std::size_t first = 0;
  std::size_t last = 0;
};

std::vector<placed_stage> placed_stages(const placement& nodes);

}  // namespace covey
