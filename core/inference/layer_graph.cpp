#include "core/inference/layer_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include <numeric>
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

/// The first version in which an initializer need not be listed as an input.
constexpr std::int64_t oldest_ir_version = 4;

std::vector<const onnx::GraphProto*> subgraphs_of(const onnx::NodeProto& node) {
  std::vector<const onnx::GraphProto*> graphs;
  for (const auto& attribute : node.attribute()) {
    if (attribute.has_g()) graphs.push_back(&attribute.g());
    for (const auto& graph : attribute.graphs()) graphs.push_back(&graph);
  }
  return graphs;
}

std::set<std::string> reads_of(const onnx::NodeProto& node) {
  std::set<std::string> reads(node.input().begin(), node.input().end());
  for (const auto* graph : subgraphs_of(node)) {
    std::set<std::string> captured;
    for (const auto& inner : graph->node()) captured.merge(reads_of(inner));
    for (const auto& output : graph->output()) captured.insert(output.name());
    for (const auto& input : graph->input()) captured.erase(input.name());
    for (const auto& tensor : graph->initializer()) captured.erase(tensor.name());
    for (const auto& tensor : graph->sparse_initializer()) captured.erase(tensor.values().name());
    for (const auto& inner : graph->node()) {
      for (const auto& output : inner.output()) captured.erase(output);
    }
    reads.merge(captured);
  }
  reads.erase("");
  return reads;
}

template <class Map>
typename Map::mapped_type find_or_null(const Map& map, const std::string& name) {
  const auto found = map.find(name);
  return found == map.end() ? nullptr : found->second;
}

}  // namespace

onnx::ModelProto with_constants_as_initializers(onnx::ModelProto model) {
  auto& graph = *model.mutable_graph();
  google::protobuf::RepeatedPtrField<onnx::NodeProto> kept;
  for (auto& node : *graph.mutable_node()) {
    if (node.op_type() == "Constant" && node.domain().empty() && node.output_size() == 1 &&
        node.attribute_size() == 1 && node.attribute(0).has_t()) {
      auto& tensor = *graph.add_initializer() = node.attribute(0).t();
      tensor.set_name(node.output(0));
    } else {
      kept.Add(std::move(node));
    }
  }
  graph.mutable_node()->Swap(&kept);
  return model;
}

layer_graph::layer_graph(onnx::ModelProto model) : model_(std::move(model)) {
  index_values();
  const auto reads_input = [&](const graph_node& node) {
    return std::ranges::any_of(node.reads,
                               [&](const auto& name) { return depends_on_input(name); });
  };
  const auto order = sorted(needed_nodes());
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    auto& node = nodes_[order[rank]];
    node.rank = rank;
    node.is_layer = is_random(*node.proto) || reads_input(node);
  }
  const auto outputs = add_output_layers();
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    auto& node = nodes_[index];
    if (!node.is_layer) continue;
    layers_.push_back(index);
    // A stage runs when its inputs arrive, so every layer must have an input.
    if (!reads_input(node)) node.reads.push_back(inputs_.front());
  }
  layers_ = sorted(layers_);
  connect(outputs);
}

void layer_graph::index_values() {
  const auto& graph = model_.graph();
  for (const auto& tensor : graph.initializer()) initializers_[tensor.name()] = &tensor;
  for (const auto& tensor : graph.sparse_initializer())
    sparse_initializers_[tensor.values().name()] = &tensor;
  for (const auto* values : {&graph.value_info(), &graph.output(), &graph.input()}) {
    for (const auto& value : *values) declared_[value.name()] = &value.type();
  }
  for (const auto& input : graph.input()) {
    if (depends_on_input(input.name()))
      throw damaged_model("two inputs are named {}", input.name());
    if (!initializers_.contains(input.name()) && !sparse_initializers_.contains(input.name()))
      inputs_.push_back(input.name());
  }
  if (inputs_.empty()) throw damaged_model("it has no inputs");
  for (int index = 0; index < model_.functions_size(); ++index) {
    const auto& function = model_.functions(index);
    functions_.emplace(std::pair(function.domain(), function.name()), index);
  }
  for (const auto& node : graph.node()) add_node(node);
}

void layer_graph::add_node(const onnx::NodeProto& proto) {
  for (const auto& name : proto.output()) {
    if (name.empty()) continue;
    if (depends_on_input(name) || initializers_.contains(name) ||
        !producers_.emplace(name, nodes_.size()).second)
      throw damaged_model(R"(tensor "{}" is made twice)", name);
  }
  const auto reads = reads_of(proto);
  nodes_.push_back({&proto, {reads.begin(), reads.end()}});
}

std::vector<std::size_t> layer_graph::needed_nodes() const {
  std::set<std::size_t> needed;
  std::vector<std::string> wanted;
  for (const auto& output : model_.graph().output()) wanted.push_back(output.name());
  while (!wanted.empty()) {
    const auto name = std::move(wanted.back());
    wanted.pop_back();
    if (const auto found = producers_.find(name); found != producers_.end()) {
      const auto& reads = nodes_[found->second].reads;
      if (needed.insert(found->second).second)
        wanted.insert(wanted.end(), reads.begin(), reads.end());
    } else if (!depends_on_input(name) && !initializers_.contains(name) &&
               !sparse_initializers_.contains(name))
      throw damaged_model(R"(tensor "{}" is needed, but nothing makes it)", name);
  }
  return {needed.begin(), needed.end()};
}

// Each branch is followed as far as it goes before the next is begun, so few tensors are alive.
std::vector<std::size_t> layer_graph::sorted(std::vector<std::size_t> nodes) const {
  std::ranges::sort(nodes, std::greater());
  std::vector<std::size_t> waits(nodes_.size());
  std::vector<std::vector<std::size_t>> readers(nodes_.size());
  std::vector<std::size_t> ready;
  for (const auto node : nodes) {
    for (const auto& name : nodes_[node].reads) {
      const auto found = producers_.find(name);
      if (found == producers_.end()) continue;
      if (!std::ranges::binary_search(nodes, found->second, std::greater())) continue;
      readers[found->second].push_back(node);
      ++waits[node];
    }
    if (waits[node] == 0) ready.push_back(node);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.back());
    ready.pop_back();
    for (const auto reader : readers[order.back()]) {
      if (--waits[reader] == 0) ready.push_back(reader);
    }
  }
  if (order.size() != nodes.size()) throw damaged_model("its nodes form a cycle");
  return order;
}

bool layer_graph::depends_on_input(const std::string& name) const {
  const auto found = producers_.find(name);
  if (found != producers_.end())
    return found->second < nodes_.size() && nodes_[found->second].is_layer;
  return std::ranges::find(inputs_, name) != inputs_.end();
}

std::vector<std::string> layer_graph::add_output_layers() {
  std::vector<std::string> outputs;
  for (const auto& output : model_.graph().output()) {
    auto name = output.name();
    if (!depends_on_input(name) || !producers_.contains(name)) {
      auto& copy = added_.emplace_back();
      copy.set_op_type("Identity");
      copy.add_input(name);
      name = fmt::format("{} (output {})", name, outputs.size());
      copy.add_output(name);
      add_node(copy);
      nodes_.back().is_layer = true;
    }
    outputs.push_back(name);
  }
  return outputs;
}

void layer_graph::connect(const std::vector<std::string>& outputs) {
  std::unordered_set<std::string> used(outputs.begin(), outputs.end());
  for (const auto node : layers_) used.insert(nodes_[node].reads.begin(), nodes_[node].reads.end());
  std::unordered_map<std::string, std::size_t> indices;
  const auto add_tensor = [&](const std::string& name, std::optional<std::size_t> from) {
    structure_.tensors.push_back({.name = name, .from = from});
    return indices[name] = structure_.tensors.size() - 1;
  };
  for (const auto& name : inputs_) structure_.inputs.push_back(add_tensor(name, {}));
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    for (const auto& name : nodes_[layers_[layer]].reads) {
      if (depends_on_input(name)) structure_.tensors[indices.at(name)].to.push_back(layer);
    }
    const auto& proto = node(layer);
    for (const auto& name : proto.output()) {
      if (used.contains(name)) add_tensor(name, layer);
    }
    const auto& name = proto.name().empty() ? structure_.tensors.back().name : proto.name();
    structure_.layers.push_back({.name = name, .type = proto.op_type()});
  }
  for (const auto& name : outputs) structure_.outputs.push_back(indices.at(name));
}

std::vector<const onnx::NodeProto*> layer_graph::nodes_within(const onnx::NodeProto& node,
                                                              std::set<int>& called) const {
  std::vector found{&node};
  for (std::size_t index = 0; index < found.size(); ++index) {
    const auto& next = *found[index];
    for (const auto* graph : subgraphs_of(next))
      for (const auto& inner : graph->node()) found.push_back(&inner);
    const auto [first, end] = functions_.equal_range({next.domain(), next.op_type()});
    for (auto overload = first; overload != end; ++overload) {
      if (!called.insert(overload->second).second) continue;
      for (const auto& inner : model_.functions(overload->second).node()) found.push_back(&inner);
    }
  }
  return found;
}

bool layer_graph::is_random(const onnx::NodeProto& node) const {
  std::set<int> called;
  for (const auto* inner : nodes_within(node, called))
    for (const auto* sign : {"Random", "Bernoulli", "Multinomial", "Dropout", "Sampling"})
      if (inner->op_type().find(sign) != std::string::npos) return true;
  return false;
}

bool layer_graph::has_subgraphs(std::size_t layer) const {
  std::set<int> called;
  return std::ranges::any_of(nodes_within(node(layer), called),
                             [](const auto* inner) { return !subgraphs_of(*inner).empty(); });
}

std::vector<std::string> layer_graph::constants_of(std::size_t layer) const {
  auto names = nodes_[layers_[layer]].reads;
  std::erase_if(names, [&](const auto& name) { return depends_on_input(name); });
  return names;
}

const onnx::TensorProto* layer_graph::initializer(const std::string& name) const {
  return find_or_null(initializers_, name);
}

const onnx::TypeProto* layer_graph::declared_type(const std::string& name) const {
  return find_or_null(declared_, name);
}

onnx::ModelProto layer_graph::body(layer_run run) const {
  std::vector<std::size_t> layers(run.last - run.first + 1);
  std::iota(layers.begin(), layers.end(), run.first);
  return body_of(layers);
}

onnx::ModelProto layer_graph::body_of(const std::vector<std::size_t>& layers) const {
  onnx::ModelProto result;
  result.set_ir_version(std::max(model_.ir_version(), oldest_ir_version));
  *result.mutable_opset_import() = model_.opset_import();
  auto& graph = *result.mutable_graph();
  graph.set_name("stage");

  std::vector<std::string> wanted;
  for (const auto layer : layers)
    std::ranges::move(constants_of(layer), std::back_inserter(wanted));
  std::unordered_set<std::string> seen;
  std::map<std::size_t, const onnx::NodeProto*> constant_nodes;
  for (std::size_t next = 0; next < wanted.size(); ++next) {
    const auto name = wanted[next];
    if (!seen.insert(name).second) continue;
    if (const auto* tensor = initializer(name)) {
      *graph.add_initializer() = *tensor;
    } else if (const auto* sparse = find_or_null(sparse_initializers_, name)) {
      *graph.add_sparse_initializer() = *sparse;
    } else {
      const auto& producer = nodes_[producers_.at(name)];
      constant_nodes[producer.rank] = producer.proto;
      wanted.insert(wanted.end(), producer.reads.begin(), producer.reads.end());
    }
  }
  for (const auto& [rank, proto] : constant_nodes) *graph.add_node() = *proto;
  for (const auto layer : layers) *graph.add_node() = node(layer);

  std::set<int> called;
  for (const auto& proto : graph.node()) nodes_within(proto, called);
  for (const int index : called) *result.add_functions() = model_.functions(index);
  return result;
}

}  // namespace covey
