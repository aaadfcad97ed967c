#include "core/partition/problem.hpp"

#include <string>

#include "core/error.hpp"

namespace covey {
namespace {

void check_amount(double value, const char* what, const char* owner, std::size_t index) {
  if (!(value >= 0)) {
    throw input_error("the {} of {} {} is {}, but must be 0 or more", what, owner, index, value);
  }
}

void check_node_index(const partition_problem& problem, std::optional<std::size_t> node,
                      const std::string& what) {
  if (node && *node >= problem.nodes.size()) {
    throw input_error("{} is node {}, but the last node is {}", what, *node,
                      problem.nodes.size() - 1);
  }
}

void check_tensor(const partition_problem& problem, std::size_t index) {
  const auto& tensor = problem.tensors[index];
  const auto check_layer = [&](std::size_t layer) {
    if (layer < problem.layers.size()) return;
    throw input_error("tensor {} names layer {}, but the last layer is {}", index, layer,
                      problem.layers.size() - 1);
  };
  check_amount(tensor.bytes, "size", "tensor", index);
  if (tensor.from) check_layer(*tensor.from);
  for (const auto layer : tensor.to) {
    check_layer(layer);
    if (tensor.from && layer <= *tensor.from) {
      throw input_error(
          "tensor {} goes from layer {} to layer {}; list layers in topological order", index,
          *tensor.from, layer);
    }
  }
}

void check_node(const partition_problem& problem, std::size_t index) {
  const auto& node = problem.nodes[index];
  check_amount(node.rate, "rate", "node", index);
  check_amount(node.memory, "memory", "node", index);
  check_amount(node.interface_bytes_per_second, "interface", "node", index);
  check_amount(node.seconds_per_byte, "time for a byte", "node", index);
  for (const double time : node.layer_seconds) check_amount(time, "layer time", "node", index);
  if (!node.layer_seconds.empty() && node.layer_seconds.size() != problem.layers.size()) {
    throw input_error("node {} needs a time for each of the {} layers, but has {}", index,
                      problem.layers.size(), node.layer_seconds.size());
  }
  const auto& links = problem.bandwidth[index];
  if (links.size() != problem.nodes.size()) {
    throw input_error("bandwidth[{}] needs a number for each of the {} nodes, but has {}", index,
                      problem.nodes.size(), links.size());
  }
  for (std::size_t peer = 0; peer < links.size(); ++peer) {
    if (peer != index) check_amount(links[peer], "bandwidth", "a link from node", index);
  }
}

}  // namespace

void check_problem(const partition_problem& problem) {
  if (problem.layers.empty()) throw input_error("there are no layers to place");
  if (problem.nodes.empty()) throw input_error("there are no nodes to place layers on");
  if (problem.bandwidth.size() != problem.nodes.size()) {
    throw input_error("bandwidth needs a row for each of the {} nodes, but has {}",
                      problem.nodes.size(), problem.bandwidth.size());
  }
  for (std::size_t index = 0; index < problem.layers.size(); ++index) {
    const auto& layer = problem.layers[index];
    check_amount(layer.cost, "cost", "layer", index);
    check_amount(layer.memory, "memory", "layer", index);
    if (layer.pin) check_node_index(problem, layer.pin, fmt::format("the pin of layer {}", index));
  }
  for (std::size_t index = 0; index < problem.tensors.size(); ++index) check_tensor(problem, index);
  for (std::size_t index = 0; index < problem.nodes.size(); ++index) check_node(problem, index);
  check_node_index(problem, problem.source, "the source");
  check_node_index(problem, problem.sink, "the sink");
  check_node_index(problem, problem.relay, "the relay");
}

double layer_seconds(const partition_problem& problem, std::size_t layer, std::size_t node) {
  const auto& host = problem.nodes[node];
  if (host.rate == 0) return no_limit;
  return host.layer_seconds.empty() ? problem.layers[layer].cost / host.rate
                                    : host.layer_seconds[layer];
}

std::vector<placed_stage> placed_stages(const placement& nodes) {
  std::vector<placed_stage> stages;
  for (std::size_t layer = 0; layer < nodes.size(); ++layer) {
    if (stages.empty() || stages.back().node != nodes[layer]) {
      stages.push_back({.node = nodes[layer], .first = layer});
    }
    stages.back().last = layer;
  }
  return stages;
}

}  // namespace covey
