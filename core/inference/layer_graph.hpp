#pragma once

#include <onnx/onnx_pb.h>

#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/inference/outline.hpp"

namespace covey {

/// Turns the main graph's `Constant` nodes into weights.
onnx::ModelProto with_constants_as_initializers(onnx::ModelProto model);

/// A model's nodes, sorted into layers and the constants that they read. Nodes that no output needs
/// are left out.
class layer_graph {
public:
  /// Throws `damaged_model`.
  explicit layer_graph(onnx::ModelProto model);
  layer_graph(const layer_graph&) = delete;
  layer_graph& operator=(const layer_graph&) = delete;

  const onnx::ModelProto& model() const { return model_; }

  /// Names and connections, with no sizes.
  const model_outline& structure() const { return structure_; }

  const onnx::NodeProto& node(std::size_t layer) const { return *nodes_[layers_[layer]].proto; }

  /// The constants that the layer itself reads.
  std::vector<std::string> constants_of(std::size_t layer) const;

  /// Null for any other name.
  const onnx::TensorProto* initializer(const std::string& name) const;

  /// What the file says of a value, or null.
  const onnx::TypeProto* declared_type(const std::string& name) const;

  /// Whether the layer draws random numbers, or has subgraphs, at any depth.
  bool is_random(std::size_t layer) const { return is_random(node(layer)); }
  bool has_subgraphs(std::size_t layer) const;

  /// A model with no inputs or outputs, whose last nodes are the layers. Before them come the
  /// constants that they need.
  onnx::ModelProto body(layer_run run) const;
  /// The same for any layers, in increasing order.
  onnx::ModelProto body_of(const std::vector<std::size_t>& layers) const;

private:
  struct graph_node {
    const onnx::NodeProto* proto;
    std::vector<std::string> reads;  ///< Its inputs, and what its subgraphs capture.
    bool is_layer = false;
    std::size_t rank = 0;  ///< In a topological order of all nodes.
  };

  void index_values();
  void add_node(const onnx::NodeProto& proto);
  std::vector<std::size_t> needed_nodes() const;
  std::vector<std::size_t> sorted(std::vector<std::size_t> nodes) const;
  bool depends_on_input(const std::string& name) const;
  std::vector<std::string> add_output_layers();
  void connect(const std::vector<std::string>& outputs);
  bool is_random(const onnx::NodeProto& node) const;

  /// A node, and those in its subgraphs and in the functions that it calls. Each function that
  /// `called` lacks is added to it; the others are not entered.
  std::vector<const onnx::NodeProto*> nodes_within(const onnx::NodeProto& node,
                                                   std::set<int>& called) const;

  onnx::ModelProto model_;
  std::deque<onnx::NodeProto> added_;
  std::vector<graph_node> nodes_;
  std::vector<std::size_t> layers_;
  std::vector<std::string> inputs_;
  std::unordered_map<std::string, std::size_t> producers_;
  std::unordered_map<std::string, const onnx::TensorProto*> initializers_;
  std::unordered_map<std::string, const onnx::SparseTensorProto*> sparse_initializers_;
  std::unordered_map<std::string, const onnx::TypeProto*> declared_;
  std::multimap<std::pair<std::string, std::string>, int> functions_;
  model_outline structure_;
};

}  // namespace covey
