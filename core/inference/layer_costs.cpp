#include <algorithm>
#include <initializer_list>

#include "core/inference/shape_inference.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

/// What ONNX Runtime keeps about one node, in the graph, its kernel and its plan.
constexpr std::uint64_t node_memory = 12 << 10;

bool is_one_of(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::ranges::find(types, type) != types.end();
}

class operand {
public:
  operand(const inferred_values& inferred,
          const google::protobuf::RepeatedPtrField<std::string>& names, int index) {
    const auto found = index < names.size() ? inferred.find(names[index]) : inferred.end();
    if (found != inferred.end()) shape_ = shape_of(found->second.sample);
  }

  /// The product of the axes from `first` on.
  double elements(std::size_t first = 0) const {
    double count = 1;
    for (auto axis = first; axis < shape_.size(); ++axis)
      count *= static_cast<double>(shape_[axis]);
    return count;
  }

  double row_length() const { return shape_.empty() ? 1 : static_cast<double>(shape_.back()); }
  double rows() const { return elements() / std::max(row_length(), 1.0); }

private:
  tensor_shape shape_;
};

double window_size(const onnx::NodeProto& node) {
  double size = 1;
  for (const auto& attribute : node.attribute()) {
    if (attribute.name() != "kernel_shape") continue;
    for (const auto length : attribute.ints()) size *= static_cast<double>(length);
  }
  return size;
}

/// A multiplication and an addition count as two.
double flops_of(const onnx::NodeProto& node, const inferred_values& inferred) {
  const auto input = [&](int index) { return operand(inferred, node.input(), index); };
  const operand output(inferred, node.output(), 0);
  const auto& type = node.op_type();
  if (is_one_of(type, {"Conv", "ConvInteger", "FusedConv"}))
    return 2 * output.elements() * input(1).elements(1);
  if (type == "QLinearConv") return 2 * output.elements() * input(3).elements(1);
  if (type == "ConvTranspose") return 2 * input(0).elements() * input(1).elements(1);
  if (type.find("MatMul") != std::string::npos)
    return 2 * output.elements() * input(0).row_length();
  if (type.ends_with("Gemm")) return 2 * input(0).elements() * output.row_length();
  if (is_one_of(type, {"LSTM", "GRU", "RNN"}))
    return 2 * input(0).rows() * (input(1).elements() + input(2).elements());
  if (type == "Attention" && node.domain().empty())
    return 4 * input(0).elements() * input(1).elements(2) / std::max(input(1).row_length(), 1.0);
  if (is_one_of(type, {"MaxPool", "AveragePool", "LpPool"}))
    return output.elements() * window_size(node);
  if (is_one_of(type, {"Shape", "Size", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity",
                       "Dropout"})) {
    return 0;
  }
  if (type.starts_with("Gather") || type == "Slice") return output.elements();
  return std::max(input(0).elements(), output.elements());
}

/// Bytes of the constants that the layer reads in another form than the file holds: computed ones,
/// and 16-bit floats, which most operators need widened.
std::uint64_t derived_bytes(std::size_t layer, const layer_graph& graph,
                            const inferred_values& inferred) {
  std::uint64_t derived = 0;
  for (const auto& name : graph.constants_of(layer)) {
    const auto& sample = inferred.at(name).sample;
    const auto bytes = stored_bytes(sample).value_or(0);
    if (graph.initializer(name) == nullptr) derived += bytes;
    if (sample.data_type() == onnx::TensorProto::FLOAT16) derived += 2 * bytes;
  }
  return derived;
}

/// A transposed convolution holds every window before it adds them up.
std::uint64_t scratch_bytes(const onnx::NodeProto& node, const inferred_values& inferred) {
  if (node.op_type() != "ConvTranspose") return 0;
  return static_cast<std::uint64_t>(sizeof(float) * operand(inferred, node.input(), 0).elements(2) *
                                    operand(inferred, node.input(), 1).elements(1));
}

void estimate_memory(outline_layer& layer, std::size_t index, const layer_graph& graph,
                     const inferred_values& inferred) {
  const auto body = graph.body({index, index});
  const auto encoded = edit_tensors(body.SerializeAsString(), [&](auto& tensor, const auto&) {
    layer.weight_bytes += stored_bytes(tensor).value_or(tensor.ByteSizeLong());
    tensor.Clear();
  });
  const auto nodes = static_cast<std::uint64_t>(body.graph().node_size());
  // Each step in computing a constant leaves its result until all are done. Subgraphs keep weights
  // beside their packed copies.
  const auto steps = std::clamp<std::uint64_t>(nodes - 1, 1, 3) + (layer.type == "Conv" ? 1 : 0);
  const auto weights = (graph.has_subgraphs(index) ? 2 : 1) * layer.weight_bytes +
                       steps * derived_bytes(index, graph, inferred);
  // The encoded size accounts for subgraphs, functions and large attributes, such as a tree
  // ensemble's.
  layer.memory = weights + weights / 16 + 2 * scratch_bytes(graph.node(index), inferred) +
                 16 * encoded.size() + node_memory * nodes;
}

/// A scale that is folded into the layer before it leaves one more copy of that layer's weights.
void charge_folded_scales(std::vector<outline_layer>& layers) {
  std::size_t head = 0;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const auto& layer = layers[index];
    if (!layer.fused) {
      head = index;
    } else if (layer.weight_bytes > 0 && is_one_of(layer.type, {"BatchNormalization", "Mul"})) {
      layers[head].memory += layers[head].weight_bytes;
    }
  }
}

bool fuses(std::string_view before, bool before_is_fused, std::string_view type) {
  if (before == "DequantizeLinear" || type == "QuantizeLinear") return true;
  const bool takes_followers =
      before_is_fused || is_one_of(before, {"Conv", "Gemm", "MatMul", "BatchNormalization"});
  return takes_followers && is_one_of(type, {"Add", "BatchNormalization", "Clip", "HardSigmoid",
                                             "LeakyRelu", "Mul", "Relu", "Sigmoid", "Tanh"});
}

}  // namespace

model_outline outline_of(const layer_graph& graph, const inferred_values& inferred) {
  auto outline = graph.structure();
  for (std::size_t index = 0; index < outline.layers.size(); ++index) {
    outline.layers[index].flops = flops_of(graph.node(index), inferred);
    estimate_memory(outline.layers[index], index, graph, inferred);
  }
  for (auto& tensor : outline.tensors) {
    const auto& known = inferred.at(tensor.name);
    tensor.bytes = stored_bytes(known.sample).value_or(0);
    const auto index = static_cast<std::size_t>(&tensor - outline.tensors.data());
    tensor.can_be_sent =
        can_be_sent(known.type) || !tensor.from || std::ranges::count(outline.outputs, index) > 0;
    if (tensor.from && tensor.to == std::vector{*tensor.from + 1}) {
      const auto& before = outline.layers[*tensor.from];
      auto& layer = outline.layers[*tensor.from + 1];
      layer.fused = fuses(before.type, before.fused, layer.type);
    }
  }
  charge_folded_scales(outline.layers);
  return outline;
}

}  // namespace covey
