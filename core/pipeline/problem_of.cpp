#include "core/pipeline/problem_of.hpp"

#include <algorithm>
#include <charconv>

#include "core/error.hpp"
#include "core/pipeline/node_memory.hpp"

namespace covey {
namespace {

/// A tensor's envelope and chunk header.
constexpr double framing_bytes = 120;

/// The copies into and out of a message and a socket, on a typical core.
constexpr double copy_seconds_per_byte = 4e-10;

std::size_t layer_named(const model_outline& model, const std::string& pin) {
  const auto named = std::ranges::find(model.layers, pin, &outline_layer::name);
  if (named != model.layers.end()) return named - model.layers.begin();
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(pin.data(), pin.data() + pin.size(), index);
  if (error == std::errc() && *end == 0 && index < model.layers.size()) return index;
  throw input_error(R"(the model has no layer "{}" to pin; they run from 0, "{}", to {}, "{}")",
                    pin, model.layers.front().name, model.layers.size() - 1,
                    model.layers.back().name);
}

void pin_layers(partition_problem& problem, const model_outline& model,
                const cluster_figures& figures) {
  for (std::size_t node = 0; node < figures.nodes.size(); ++node) {
    const auto& given = figures.nodes[node];
    for (const auto& name : given.pins) {
      auto& pin = problem.layers[layer_named(model, name)].pin;
      if (pin.value_or(node) != node)
        throw input_error("layer \"{}\" is pinned to two nodes", name);
      if (given.layer_seconds.empty()) {
        throw input_error(R"(layer "{}" is pinned to "{}", which has left)", name, given.name);
      }
      pin = node;
    }
  }
}

/// An interface's rate is not measured, so it is taken to be that of its fastest link.
double interface_rate(const cluster_figures& figures, std::size_t node) {
  double fastest = 0;
  for (std::size_t peer = 0; peer < figures.nodes.size(); ++peer) {
    fastest = std::max(
        {fastest, figures.bytes_per_second[node][peer], figures.bytes_per_second[peer][node]});
  }
  return fastest > 0 ? fastest : no_limit;
}

}  // namespace

partition_problem problem_of(const model_outline& model, const cluster_figures& figures) {
  partition_problem problem{
      .bandwidth = figures.bytes_per_second, .source = figures.source, .sink = hub, .relay = hub};
  for (const auto& layer : model.layers) {
    problem.layers.push_back({layer.flops, static_cast<double>(layer.memory)});
  }
  for (const auto& tensor : model.tensors) {
    const auto bytes = static_cast<double>(tensor.bytes) + framing_bytes;
    problem.tensors.push_back({tensor.from, tensor.to, tensor.can_be_sent ? bytes : no_limit});
  }
  for (const auto output : model.outputs) problem.tensors[output].is_result = true;

  const auto reserve =
      static_cast<double>(idle_memory() + working_memory(model, {0, model.layers.size() - 1}));
  for (std::size_t node = 0; node < figures.nodes.size(); ++node) {
    const auto& given = figures.nodes[node];
    const auto memory = given.memory ? static_cast<double>(*given.memory) - reserve : no_limit;
    problem.nodes.push_back({.rate = given.layer_seconds.empty() ? 0.0 : 1.0,
                             .memory = memory,
                             .layer_seconds = given.layer_seconds,
                             .interface_bytes_per_second = interface_rate(figures, node),
                             .seconds_per_byte = copy_seconds_per_byte});
  }
  pin_layers(problem, model, figures);
  return problem;
}

void keep_fusions(partition_problem& problem, const model_outline& model) {
  if (std::ranges::any_of(problem.layers, [](const auto& layer) { return !!layer.pin; })) return;
  for (auto& tensor : problem.tensors) {
    const bool to_next_alone = tensor.from && tensor.to == std::vector{*tensor.from + 1};
    if (to_next_alone && !tensor.is_result && model.layers[tensor.to.front()].fused)
      tensor.bytes = no_limit;
  }
}

}  // namespace covey
