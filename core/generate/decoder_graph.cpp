#include "core/generate/decoder_graph.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "core/error.hpp"
#include "core/generate/decoder_step.hpp"
#include "core/onnx/stored_tensors.hpp"

namespace covey {
namespace {

constexpr std::size_t most_layers = 4096;
constexpr int cache_axes = 4;

/// 3 for "past_key_values.3.key".
std::optional<std::size_t> layer_in(std::string_view name) {
  if (!name.starts_with(past_prefix) || !(name.ends_with(".key") || name.ends_with(".value")))
    return {};
  std::size_t layer = most_layers;
  std::from_chars(name.begin() + past_prefix.size(), name.end(), layer);
  return layer < most_layers ? std::optional(layer) : std::nullopt;
}

void add_port(onnx::ValueInfoProto& port, std::string_view name, const onnx::TypeProto& type) {
  port.set_name(std::string(name));
  *port.mutable_type() = type;
}

std::string add_integer(onnx::GraphProto& graph, const std::string& name, std::int64_t value) {
  auto& tensor = *graph.add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(onnx::TensorProto::INT64);
  tensor.add_dims(1);
  tensor.add_int64_data(value);
  return name;
}

/// The head is by far the largest product, and only a step's last position needs it.
void score_selected_positions(onnx::GraphProto& graph, const std::string& head_output) {
  auto& nodes = *graph.mutable_node();
  const auto head =
      std::ranges::find(nodes, head_output, [](auto& node) { return node.output(0); }) -
      nodes.begin();
  auto& slice = *graph.add_node();
  slice.set_op_type("Slice");
  slice.add_input(nodes[static_cast<int>(head)].input(0));
  slice.add_input(std::string(first_scored_port));
  slice.add_input(add_integer(graph, "covey.end", INT64_MAX));
  slice.add_input(add_integer(graph, "covey.position_axis", 1));
  slice.add_output("covey.scored");
  nodes[static_cast<int>(head)].set_input(0, slice.output(0));
  std::rotate(nodes.pointer_begin() + head, nodes.pointer_end() - 1, nodes.pointer_end());

  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(onnx::TensorProto::INT64);
  type.mutable_tensor_type()->mutable_shape()->add_dim()->set_dim_value(1);
  add_port(*graph.add_input(), first_scored_port, type);
}

}  // namespace

decoder_graph::decoder_graph(onnx::ModelProto model, std::int64_t head_size)
    : graph_(with_constants_as_initializers(std::move(model))),
      head_size_(head_size),
      reads_(graph_.structure().layers.size()),
      past_layer_(graph_.structure().tensors.size()),
      is_bound_(reads_.size()),
      layer_of_(reads_.size()),
      last_layer_(reads_.size()) {
  for (std::size_t index = 0; index < past_layer_.size(); ++index) {
    for (const auto op : tensor(index).to) reads_[op].push_back(index);
  }
  find_ports();
  find_bound_operators();
  for (std::size_t layer = 0; layer < layers(); ++layer) {
    assign(presents_[layer], layer);
    if (layer + 1 < layers()) assign_up_to_projections(presents_[layer + 1], layer);
  }
  assign(graph_.structure().outputs, layers() - 1);
  assign_shapes();
  find_head();
  for (auto op = reads_.size(); op-- > 0;) {
    last_layer_[op] = layer_of_[op].value_or(last_layer_[op]);
    for (const auto read : reads_[op]) {
      if (past_layer_[read] && past_layer_[read] != layer_of_[op])
        throw input_error(R"("{}" is read outside its own layer)", tensor(read).name);
      const auto from = tensor(read).from;
      if (!from) continue;
      last_layer_[*from] = std::max(last_layer_[*from], last_layer_[op]);
      if (is_bound_[*from] && !is_shape(*from) &&
          layer_of_[*from].value_or(0) + 1 < last_layer_[op])
        throw input_error(R"("{}" is needed by more than the next layer)", tensor(read).name);
    }
  }
}

void decoder_graph::find_ports() {
  const auto& structure = graph_.structure();
  const auto output = [&](std::string_view name) {
    const auto found = std::ranges::find(
        structure.outputs, name, [&](auto index) { return std::string_view(tensor(index).name); });
    if (found == structure.outputs.end()) throw input_error(R"(it has no output "{}")", name);
    return *found;
  };
  for (const auto index : structure.inputs) {
    const auto& name = tensor(index).name;
    if (name == ids_port || name == mask_port || name == positions_port) continue;
    const auto layer = past_layer_[index] = layer_in(name);
    if (!layer) throw input_error(R"(covey cannot supply its input "{}")", name);
    const auto& axes = graph_.declared_type(name)->tensor_type().shape().dim();
    if (axes.size() != cache_axes || axes[1].dim_value() <= 0 || axes[2].has_dim_value())
      throw input_error(R"("{}" is not [batch, heads, any length, head size])", name);
    pasts_.resize(std::max(pasts_.size(), *layer + 1));
    presents_.resize(pasts_.size());
    pasts_[*layer].push_back(index);
    presents_[*layer].push_back(
        output(std::string(present_prefix) + name.substr(past_prefix.size())));
  }
  if (pasts_.empty() || pasts_.front().empty())
    throw input_error("it takes no past; with Optimum, export the task text-generation-with-past");
  logits_ = output(logits_port);
}

bool decoder_graph::is_projection(std::size_t op) const {
  return (type_of(op).find("MatMul") != std::string::npos || type_of(op) == "Gemm") &&
         !graph_.constants_of(op).empty();
}

/// Activations begin where the tokens meet the embedding, and at the pasts. They end at a shape.
void decoder_graph::find_bound_operators() {
  std::vector<bool> from_tokens(reads_.size());
  for (std::size_t op = 0; op < reads_.size(); ++op) {
    for (const auto read : reads_[op]) {
      const auto from = tensor(read).from;
      if (past_layer_[read] || (from && is_bound_[*from] && !is_shape(*from))) is_bound_[op] = true;
      if (from ? from_tokens[*from] : tensor(read).name == ids_port)
        from_tokens[op] = !is_shape(op);
    }
    if (from_tokens[op] && type_of(op).starts_with("Gather") && !graph_.constants_of(op).empty())
      is_bound_[op] = true;
  }
}

std::vector<std::size_t> decoder_graph::open_ancestors(std::vector<std::size_t> tensors) const {
  std::set<std::size_t> seen;
  while (!tensors.empty()) {
    const auto from = tensor(tensors.back()).from;
    tensors.pop_back();
    if (from && !layer_of_[*from] && seen.insert(*from).second)
      tensors.insert(tensors.end(), reads_[*from].begin(), reads_[*from].end());
  }
  std::erase_if(seen, [&](auto op) { return !is_open(op); });
  return {seen.begin(), seen.end()};
}

void decoder_graph::assign(const std::vector<std::size_t>& tensors, std::size_t layer) {
  for (const auto op : open_ancestors(tensors)) layer_of_[op] = layer;
}

/// A layer ends just before the projections that make the next one's keys and values, where only
/// the residual and its normalised form are alive.
void decoder_graph::assign_up_to_projections(const std::vector<std::size_t>& tensors,
                                             std::size_t layer) {
  for (const auto op : open_ancestors(tensors)) {
    if (!is_projection(op)) continue;
    const auto from = tensor(reads_[op].front()).from;
    const bool is_quantised = from && type_of(*from).ends_with("QuantizeLinear");
    assign(reads_[is_quantised ? *from : op], layer);
  }
}

/// A shape is taken where its tensor is, so that the shape crosses a cut and not the tensor.
void decoder_graph::assign_shapes() {
  for (std::size_t op = 0; op < reads_.size(); ++op) {
    if (!is_bound_[op] || !is_shape(op)) continue;
    const auto read = reads_[op].front();
    const auto from = tensor(read).from;
    layer_of_[op] = std::min(layer_of_[op], from ? layer_of_[*from] : past_layer_[read]);
  }
}

void decoder_graph::find_head() {
  for (auto op = tensor(logits_).from; op && !reads_[*op].empty();
       op = tensor(reads_[*op].front()).from) {
    if (!is_projection(*op) || type_of(*op) == "Gemm") continue;
    head_ = *op;
    if (layer_of_[head_] == layers() - 1) return;
  }
  throw input_error("its logits come from no product with weights after its last attention");
}

bool decoder_graph::appends_in_place() const {
  return std::ranges::all_of(presents_, [&](const auto& presents) {
    return std::ranges::all_of(presents, [&](auto index) {
      return type_of(tensor(index).from.value_or(0)) == "GroupQueryAttention";
    });
  });
}

std::uint64_t decoder_graph::cache_bytes_per_token(std::size_t layer) const {
  std::uint64_t bytes = 0;
  for (const auto past : pasts_[layer]) {
    const auto type = port_type(past).tensor_type();
    bytes += byte_count(static_cast<element_type>(type.elem_type()),
                        {type.shape().dim(1).dim_value(), type.shape().dim(3).dim_value()});
  }
  return bytes;
}

bool decoder_graph::outlives(std::size_t index, std::size_t layer) const {
  const auto from = tensor(index).from;
  return from && is_bound_[*from] && layer_of_[*from] <= layer &&
         std::ranges::any_of(tensor(index).to, [&](auto op) { return last_layer_[op] > layer; });
}

std::size_t decoder_graph::activations_into(std::size_t layer) const {
  std::size_t count = 0;
  for (std::size_t index = 0; index < past_layer_.size() && layer > 0; ++index) {
    if (outlives(index, layer - 1) && !is_shape(tensor(index).from.value_or(0))) ++count;
  }
  return count;
}

std::vector<std::size_t> decoder_graph::operators_of(layer_run run) const {
  std::vector<bool> wanted(reads_.size());
  std::vector<std::size_t> operators;
  for (auto op = reads_.size(); op-- > 0;) {
    if (is_bound_[op] ? layer_of_[op] < run.first || layer_of_[op] > run.last : !wanted[op])
      continue;
    operators.push_back(op);
    for (const auto read : reads_[op]) {
      if (const auto from = tensor(read).from) wanted[*from] = true;
    }
  }
  std::ranges::reverse(operators);
  return operators;
}

/// Where the file is silent, an activation has the type of the cache.
onnx::TypeProto decoder_graph::port_type(std::size_t index) const {
  const auto* declared = graph_.declared_type(tensor(index).name);
  auto type = declared != nullptr ? *declared : onnx::TypeProto();
  auto& array = *type.mutable_tensor_type();
  if (declared == nullptr) {
    array.set_elem_type(is_shape(tensor(index).from.value_or(0))
                            ? onnx::TensorProto::INT64
                            : port_type(pasts_[0][0]).tensor_type().elem_type());
  }
  if (past_layer_[index] && !array.shape().dim(3).has_dim_value())
    array.mutable_shape()->mutable_dim(3)->set_dim_value(head_size_);
  if (index == logits_) array.clear_shape();
  return type;
}

onnx::ModelProto decoder_graph::stage_model(layer_run run) const {
  const auto operators = operators_of(run);
  auto model = graph_.body_of(operators);
  auto& graph = *model.mutable_graph();
  const auto has = [&](std::size_t op) { return std::ranges::binary_search(operators, op); };
  for (std::size_t index = 0; index < past_layer_.size(); ++index) {
    const auto& [name, from, to, bytes, can_be_sent] = tensor(index);
    const bool is_made = from && has(*from);
    if (!is_made && std::ranges::any_of(to, has))
      add_port(*graph.add_input(), name, port_type(index));
    const bool is_result = std::ranges::count(graph_.structure().outputs, index) > 0;
    if (is_made && (is_result || outlives(index, run.last)))
      add_port(*graph.add_output(), name, port_type(index));
  }
  if (has(head_)) score_selected_positions(graph, graph_.node(head_).output(0));
  return model;
}

}  // namespace covey
