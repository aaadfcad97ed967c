// Convolution, pooling, matrix products, normalisation and the LSTM.

#include <algorithm>

#include "core/graph/import/translation.hpp"

namespace covey::import {
namespace {

using index_list = std::vector<std::size_t>;

std::size_t weights(const site& at, std::size_t slot) {
  const auto& given = at.fixed(slot);
  return at.state.add_operand(given, at.op.inputs[slot], {given.shape.begin(), given.shape.end()},
                              storage::trained);
}

/// Exporters fill in zeros or ones for a bias or a scale that the module does not have.
bool is_filler(const constant& given) { return !given.learned && given.is_uniform(); }

std::size_t vector_at(const site& at, std::size_t slot, storage kept = storage::trained) {
  const auto& given = at.fixed(slot);
  return at.state.add_operand(
      given, at.op.inputs[slot], {given.size()},
      kept == storage::trained && is_filler(given) ? storage::constant : kept);
}

bool has_bias(const site& at, std::size_t slot) {
  return at.has(slot) && !(is_filler(at.fixed(slot)) && at.fixed(slot).is_zero());
}

index_list with_bias(const site& at, std::size_t first, std::size_t slot) {
  return has_bias(at, slot) ? index_list{first, vector_at(at, slot)} : index_list{first};
}

view batch_first(const site& at) {
  const auto& given = at.flowing();
  if (given.batch_axis() != 0 || given.rows() != 1)
    throw input_error("its input's first axis is not the batch alone");
  return at.state.arrange(given, given.natural_order());
}

view last_axis_last(const site& at, const view& given) {
  given.position(given.shape.size() - 1);
  return at.state.arrange(given, given.natural_order());
}

/// A window over one axis is one over two, of which the first has the length 1.
class planes {
public:
  explicit planes(const site& at) : at_(at), input_(batch_first(at)) {
    if (input_.shape.size() != 3 && input_.shape.size() != 4)
      throw input_error("only windows over one or two axes are supported");
    if (input_.shape.size() == 3) input_.shape.insert(input_.shape.begin() + 2, 1);
  }

  integer_list size() const { return {input_.shape[2], input_.shape[3]}; }

  integer_list pair(const std::string& key) const {
    auto values = at_.op.get(key, integer_list{1, 1});
    if (values.size() == 1) values.insert(values.begin(), 1);
    const auto valid = [](std::int64_t length) { return length > 0 && length < symbolic_batch; };
    if (values.size() != 2 || !std::ranges::all_of(values, valid))
      throw input_error("its {} are not two positive numbers", key);
    return values;
  }

  attribute_map geometry(const integer_list& window) const {
    const auto strides = pair("strides");
    const auto mode = at_.op.get<std::string>("auto_pad", "NOTSET");
    auto pads = at_.op.get("pads", integer_list(4));
    if (pads.size() == 2) pads = {0, pads[0], 0, pads[1]};
    if (mode.starts_with("SAME"))
      for (const std::size_t axis : {0, 1}) {
        const auto reach = (window[axis] - 1) * pair("dilations")[axis] + 1;
        const auto total =
            std::max<std::int64_t>(reach - 1 - (size()[axis] - 1) % strides[axis], 0);
        pads.at(axis) = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
        pads.at(axis + 2) = total - pads[axis];
      }
    return {{"kernel_shape", window}, {"strides", strides}, {"pads", pads}};
  }

  view apply(const std::string& type, attribute_map attributes, index_list parameters = {}) const {
    const dimension_list dimensions(input_.shape.begin() + 1, input_.shape.end());
    const auto output = at_.emit(type, {at_.state.reshape(input_.tensor, dimensions)},
                                 std::move(attributes), std::move(parameters));
    const auto& made = at_.state.made.model.tensors[output].dimensions;
    integer_list shape{symbolic_batch};
    shape.insert(shape.end(), made.begin(), made.end());
    if (at_.shape().size() == 3) shape.erase(shape.begin() + 2);
    return natural_view(output, shape);
  }

private:
  const site& at_;
  view input_;
};

value convolution(const site& at) {
  const planes input(at);
  auto shape = at.fixed(1).shape;
  if (shape.size() != at.shape().size()) throw input_error("its weights have the wrong rank");
  if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
  const auto filters = at.state.add_operand(at.fixed(1), at.op.inputs[1],
                                            {shape.begin(), shape.end()}, storage::trained);
  auto attributes = input.geometry({shape[2], shape[3]});
  attributes["dilations"] = input.pair("dilations");
  attributes["group"] = at.op.integer("group", 1);
  return input.apply("Conv", attributes, with_bias(at, filters, 2));
}

value pooling(const site& at) {
  const planes input(at);
  if (at.op.type == "GlobalAveragePool") return input.apply(at.op.type, {});
  if (input.pair("dilations") != integer_list{1, 1}) throw input_error("its window is dilated");
  const bool global = at.op.type == "GlobalMaxPool";
  const auto window = global ? input.size() : input.pair("kernel_shape");
  auto attributes = input.geometry(window);
  if (window == integer_list{1, 1} && input.pair("strides") == window) return at.input(0);
  for (const auto* key : {"ceil_mode", "count_include_pad"}) attributes[key] = at.op.integer(key);
  return input.apply(global ? "MaxPool" : at.op.type, attributes);
}

value matrix_product(const site& at) {
  if (at.op.integer("transA") != 0 || at.op.get("alpha", 1.0F) != 1 || at.op.get("beta", 1.0F) != 1)
    throw input_error("transA, alpha and beta are not supported");
  auto result = last_axis_last(at, at.flowing());
  auto matrix = at.fixed(1);
  if (matrix.shape.size() != 2) throw input_error("its weights are no matrix");
  bool transposed = at.op.integer("transB") != 0;
  // Weights that the file only transposes are trained as it stores them.
  if (matrix.places || (matrix.parts.size() == 1 && matrix.shape[1] == 1 &&
                        matrix.parts[0].dimensions == dimension_list{1, matrix.size()}))
    if (auto stored = transpose(matrix, {1, 0}); !stored.places) {
      matrix = std::move(stored);
      transposed = !transposed;
    }
  const auto index = at.state.add_operand(
      matrix, at.op.inputs[1], {matrix.shape.begin(), matrix.shape.end()}, storage::trained);
  result.tensor = at.emit("Gemm", {result.tensor}, {{"transB", std::int64_t{transposed ? 1 : 0}}},
                          with_bias(at, index, 2));
  result.shape.back() = matrix.shape[transposed ? 0 : 1];
  return result;
}

/// It is trained even where the node says that it is not: that is how PyTorch exports it whole.
value batch_normalisation(const site& at) {
  auto result = batch_first(at);
  result.tensor =
      at.emit(at.op.type, {result.tensor},
              {{"epsilon", at.op.get("epsilon", 1e-5F)}, {"momentum", at.op.get("momentum", 0.9F)}},
              {vector_at(at, 1), vector_at(at, 2), vector_at(at, 3, storage::statistic),
               vector_at(at, 4, storage::statistic)});
  return result;
}

value layer_normalisation(const site& at) {
  const auto& shape = at.shape();
  const auto axis = axis_in(at.op.integer("axis", -1), shape.size());
  auto rows = shape;
  rows.resize(axis);
  rows.push_back(product(std::span(shape).subspan(axis)));
  auto result = last_axis_last(at, reshaped(at.state, at.flowing(), rows));
  result.tensor = at.emit(at.op.type, {result.tensor}, {{"epsilon", at.op.get("epsilon", 1e-5F)}},
                          with_bias(at, vector_at(at, 1), 2));
  return reshaped(at.state, result, shape);
}

void require_plain_lstm(const site& at) {
  constexpr auto usual = "Sigmoid Tanh Tanh";
  if (at.op.get<std::string>("direction", "forward") != "forward")
    throw input_error("only an LSTM that runs forward is supported");
  if (at.has(4) || at.has(7) || at.op.attributes.contains("clip") ||
      at.op.integer("input_forget") != 0 || at.op.integer("layout") != 0 ||
      at.op.get<std::string>("activations", usual) != usual)
    throw input_error("lengths, peepholes, clipping and other activations are not supported");
  for (const std::size_t slot : {5, 6})
    if (at.has(slot) && !at.fixed(slot).is_zero())
      throw input_error("its initial state must be zero");
  if (at.shape().size() != 3 || at.flowing().batch_axis() != 1 || at.flowing().rows() != 1)
    throw input_error("it runs along the model's first axis; build it with batch_first=True");
}

value lstm(const site& at) {
  require_plain_lstm(at);
  const auto steps = at.shape().front();
  const auto width = at.op.integer("hidden_size", at.shape(2).at(2));
  const auto input = at.state.arrange(at.flowing(), {1, 0, 2});
  index_list parameters{weights(at, 1), weights(at, 2)};
  if (has_bias(at, 3)) parameters.push_back(weights(at, 3));
  const auto states = at.emit("LSTM", {input.tensor}, {{"hidden_size", width}}, parameters);
  at.give(1, sliced(at, natural_view(states, {steps, symbolic_batch, width}), 0, steps - 1, steps));
  return natural_view(states, {steps, 1, symbolic_batch, width});
}

constexpr rule layer_table[]{
    {"AveragePool", pooling},
    {"BatchNormalization", batch_normalisation},
    {"Conv", convolution},
    {"Gemm", matrix_product},
    {"GlobalAveragePool", pooling},
    {"GlobalMaxPool", pooling},
    {"LSTM", lstm},
    {"LayerNormalization", layer_normalisation},
    {"MatMul", matrix_product},
    {"MaxPool", pooling},
};

}  // namespace

std::span<const rule> layer_rules() { return layer_table; }

}  // namespace covey::import
