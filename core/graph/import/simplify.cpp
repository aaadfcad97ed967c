#include <cmath>
#include <utility>

#include "core/graph/import/passes.hpp"
#include "core/graph/import/pattern_matcher.hpp"

namespace covey::import {
namespace {

/// Merges an Add into the layer before it, as that layer's bias.
void fuse_bias(draft& made, operation& op, const std::vector<int>& readers) {
  if (op.type != "Add" || op.inputs[0] == 0 || readers[op.inputs[0]] != 1) return;
  const auto& layer = made.model.operations[op.inputs[0] - 1];
  const auto axis = definition_of(layer).bias_axis;
  if (axis == feature_axis::none) return;
  const auto& size = made.model.dimensions(op.output);
  const auto width = axis == feature_axis::first ? size.front() : size.back();
  dimension_list expected{width};
  if (axis == feature_axis::first && width > 1) expected.resize(size.size(), 1);
  if (layer.parameters.size() != 1 || !pattern_matcher(made).has_operand(op, expected)) return;
  made.model.parameters[op.parameters[0]].dimensions = {width};
  auto merged = layer;
  merged.parameters.push_back(op.parameters[0]);
  merged.output = op.output;
  op = std::move(merged);
}

/// The readers of each tensor, among the operations that `output` needs. The loss reads `output`.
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
    op.output = renumbered[op.output] = model.tensors.size() - 1;
    model.operations.push_back(std::move(op));
  }
}

}  // namespace

const operation* pattern_matcher::producer(std::size_t tensor, std::string_view type) const {
  const auto& all = made_.model.operations;
  return tensor > 0 && all[tensor - 1].type == type ? &all[tensor - 1] : nullptr;
}

bool pattern_matcher::has_operand(const operation& op, const dimension_list& size) const {
  return op.parameters.size() == 1 && made_.model.parameters[op.parameters[0]].dimensions == size;
}

float pattern_matcher::number_of(const operation& op) const {
  const bool fixed =
      has_operand(op, {1}) && made_.model.parameters[op.parameters[0]].kept == storage::constant;
  return fixed ? made_.values[op.parameters[0]][0] : NAN;
}

term pattern_matcher::term_of(std::size_t tensor, int depth) const {
  const auto* times = producer(tensor, "Mul");
  const auto* over = producer(tensor, "Div");
  if (depth > 0 && times != nullptr && times->parameters.empty()) {
    auto left = term_of(times->inputs[0], depth - 1);
    const auto right = term_of(times->inputs[1], depth - 1);
    left.tensors.insert(left.tensors.end(), right.tensors.begin(), right.tensors.end());
    return {left.factor * right.factor, left.tensors};
  }
  const auto* op = over != nullptr && over->integer("parameter_first") == 0 ? over : times;
  if (depth == 0 || op == nullptr || std::isnan(number_of(*op))) return {1, {tensor}};
  auto scaled = term_of(op->inputs[0], depth - 1);
  scaled.factor *= op == over ? 1 / number_of(*op) : number_of(*op);
  return scaled;
}

void simplify(draft& made, std::size_t output) {
  for (auto& op : made.model.operations)
    for (const auto& known : all_operators())
      if (known.recognise != nullptr) known.recognise(pattern_matcher(made), op);
  const auto readers = count_readers(made.model, output);
  for (auto& op : made.model.operations)
    if (readers[op.output] > 0) fuse_bias(made, op, readers);
  prune(made, output);
}

}  // namespace covey::import
