#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/graph/import/passes.hpp"

namespace covey::import {
namespace {

bool near(double found, double expected) { return std::abs(found / expected - 1) < 1e-4; }

/// A number times some tensors.
struct term {
  double factor = 1;
  std::vector<std::size_t> tensors;

  bool is(double number, const std::vector<std::size_t>& of) const {
    return near(factor, number) && tensors == of;
  }
};

/// Rewrites the last operation of a pattern in place, and leaves the others unread.
class matcher {
public:
  explicit matcher(draft& made) : made_(made), model_(made.model) {}

  /// x/2 (1 + erf(x / sqrt 2)), or its approximation by tanh, in any order of the factors.
  void fuse_gelu(operation& op) const {
    auto whole = term_of(op.output);
    if (op.type != "Mul" || !near(whole.factor, 0.5) || whole.tensors.size() != 2) return;
    const auto [x, gate] = std::ranges::minmax(whole.tensors);
    const auto* shift = producer(gate, "Add");
    if (shift == nullptr || number_of(*shift) != 1) return;
    const auto* erf = producer(shift->inputs[0], "Erf");
    const auto* tanh = producer(shift->inputs[0], "Tanh");
    if (erf != nullptr ? !term_of(erf->inputs[0]).is(1 / std::numbers::sqrt2, {x})
                       : tanh == nullptr || !is_gelu_cubic(tanh->inputs[0], x))
      return;
    op = {op.name, "Gelu", {{"approximate", std::int64_t{erf == nullptr ? 1 : 0}}},
          {x},     {},     op.output};
  }

  /// (x - mean) / sqrt(variance + epsilon) times a scale.
  void fuse_layer_norm(operation& op) const {
    if (op.type != "Mul" || !has_operand(op, {dimensions(op.output).back()})) return;
    const auto* quotient = producer(op.inputs[0], "Div");
    if (quotient == nullptr || quotient->inputs.size() != 2) return;
    const auto* centred = producer(quotient->inputs[0], "Sub");
    const auto* root = producer(quotient->inputs[1], "Sqrt");
    if (centred == nullptr || root == nullptr || centred->inputs.size() != 2 ||
        averaged(centred->inputs[1]) != centred->inputs[0])
      return;
    const auto* shift = producer(root->inputs[0], "Add");
    if (shift == nullptr || !(number_of(*shift) > 0)) return;
    const auto square = averaged(shift->inputs[0]);
    if (!square || !term_of(*square).is(1, {centred->output, centred->output})) return;
    op.type = "LayerNormalization";
    op.attributes = {{"epsilon", number_of(*shift)}};
    op.inputs = {centred->inputs[0]};
  }

  /// An Add that gives a layer its bias.
  void fuse_bias(operation& op, const std::vector<int>& readers) const {
    if (op.type != "Add" || op.inputs[0] == 0 || readers[op.inputs[0]] != 1) return;
    const auto& layer = model_.operations[op.inputs[0] - 1];
    const bool convolves = layer.type == "Conv";
    if (!convolves && layer.type != "Gemm" && layer.type != "LayerNormalization") return;
    const auto& size = dimensions(op.output);
    const auto width = convolves ? size.front() : size.back();
    const auto expected =
        convolves && width > 1 ? dimension_list{width, 1, 1} : dimension_list{width};
    if (layer.parameters.size() != 1 || !has_operand(op, expected)) return;
    model_.parameters[op.parameters[0]].dimensions = {width};
    op = {layer.name,
          layer.type,
          layer.attributes,
          layer.inputs,
          {layer.parameters[0], op.parameters[0]},
          op.output};
  }

private:
  const dimension_list& dimensions(std::size_t tensor) const {
    return model_.tensors[tensor].dimensions;
  }

  const operation* producer(std::size_t tensor, std::string_view type) const {
    return tensor > 0 && model_.operations[tensor - 1].type == type ? &model_.operations[tensor - 1]
                                                                    : nullptr;
  }

  bool has_operand(const operation& op, const dimension_list& size) const {
    return op.parameters.size() == 1 && model_.parameters[op.parameters[0]].dimensions == size;
  }

  /// The one fixed number that the operation reads, else NaN.
  float number_of(const operation& op) const {
    const bool fixed =
        has_operand(op, {1}) && model_.parameters[op.parameters[0]].kept == storage::constant;
    return fixed ? made_.values[op.parameters[0]][0] : NAN;
  }

  /// The tensor of whose last axis this one is the mean.
  std::optional<std::size_t> averaged(std::size_t tensor) const {
    const auto* mean = producer(tensor, "ReduceMean");
    if (mean == nullptr ||
        mean->get<integer_list>("axes") != integer_list{std::ssize(dimensions(tensor))})
      return std::nullopt;
    return mean->inputs[0];
  }

  term term_of(std::size_t tensor, int depth = 3) const {
    const auto* times = producer(tensor, "Mul");
    const auto* over = producer(tensor, "Div");
    if (depth > 0 && times != nullptr && times->parameters.empty()) {
      auto left = term_of(times->inputs[0], depth - 1);
      const auto right = term_of(times->inputs[1], depth - 1);
      left.tensors.insert(left.tensors.end(), right.tensors.begin(), right.tensors.end());
      return {left.factor * right.factor, left.tensors};
    }
    const auto* op =
        over != nullptr && over->get<std::int64_t>("parameter_first") == 0 ? over : times;
    if (depth == 0 || op == nullptr || std::isnan(number_of(*op))) return {1, {tensor}};
    auto scaled = term_of(op->inputs[0], depth - 1);
    scaled.factor *= op == over ? 1 / number_of(*op) : number_of(*op);
    return scaled;
  }

  /// sqrt(2 / pi) (x + 0.044715 x^3)
  bool is_gelu_cubic(std::size_t tensor, std::size_t x) const {
    const auto scaled = term_of(tensor);
    const auto* sum = producer(scaled.tensors[0], "Add");
    if (sum == nullptr || !scaled.is(std::sqrt(2 / std::numbers::pi), {sum->output})) return false;
    const auto [linear, cubic] = std::ranges::minmax(sum->inputs);
    return linear == x && term_of(cubic).is(0.044715, {x, x, x});
  }

  draft& made_;
  graph& model_;
};

/// Counts only the operations that `output` needs, and the loss as its reader.
std::vector<int> count_readers(const graph& model, std::size_t output) {
  std::vector<int> readers(model.tensors.size());
  readers[output] = 1;
  for (auto at = model.operations.size(); at-- > 0;) {
    const auto& op = model.operations[at];
    if (readers[op.output] == 0) continue;
    for (const auto input : op.inputs) ++readers[input];
  }
  return readers;
}

void prune(draft& made, std::size_t output) {
  auto& model = made.model;
  const auto readers = count_readers(model, output);
  auto operations = std::exchange(model.operations, {});
  auto parameters = std::exchange(model.parameters, {});
  auto values = std::exchange(made.values, {});
  auto tensors = std::exchange(model.tensors, {model.tensors.front()});
  std::vector<std::size_t> renumbered(tensors.size());
  for (auto& op : operations) {
    if (readers[op.output] == 0) continue;
    for (auto& input : op.inputs) input = renumbered[input];
    for (auto& index : op.parameters) {
      model.parameters.push_back(std::move(parameters[index]));
      made.values.push_back(std::move(values[index]));
      index = model.parameters.size() - 1;
    }
    model.tensors.push_back(std::move(tensors[op.output]));
    renumbered[op.output] = model.tensors.size() - 1;
    op.output = model.tensors.size() - 1;
    model.operations.push_back(std::move(op));
  }
}

}  // namespace

void simplify(draft& made, std::size_t output) {
  const matcher patterns(made);
  for (auto& op : made.model.operations) {
    patterns.fuse_gelu(op);
    patterns.fuse_layer_norm(op);
  }
  const auto readers = count_readers(made.model, output);
  for (auto& op : made.model.operations)
    if (readers[op.output] > 0) patterns.fuse_bias(op, readers);
  prune(made, output);
}

}  // namespace covey::import
