// Operators that work on each entry of a view, or along some of its axes, without weights of a
// layer.

#include <algorithm>
#include <limits>

#include "core/graph/import/translation.hpp"

namespace covey::import {
namespace {

constexpr float largest = std::numeric_limits<float>::max();

view applied(const site& at, view given, const std::string& type, attribute_map attributes = {}) {
  given.tensor = at.emit(type, {given.tensor}, std::move(attributes));
  return given;
}

value plain(const site& at) { return applied(at, at.flowing(), at.op.type); }

value leaky_relu(const site& at) {
  return applied(at, at.flowing(), at.op.type, {{"alpha", at.op.get("alpha", 0.01F)}});
}

value hard_sigmoid(const site& at) {
  return applied(at, at.flowing(), at.op.type,
                 {{"alpha", at.op.get("alpha", 0.2F)}, {"beta", at.op.get("beta", 0.5F)}});
}

value gelu(const site& at) {
  const std::int64_t approximate = at.op.get<std::string>("approximate", "none") == "tanh" ? 1 : 0;
  return applied(at, at.flowing(), at.op.type, {{"approximate", approximate}});
}

view clipped(const site& at, const view& given, float low, float high) {
  return applied(at, given, "Clip",
                 {{"min", std::max(low, -largest)}, {"max", std::min(high, largest)}});
}

value clip(const site& at) {
  return clipped(at, at.flowing(), at.real("min", 1, -largest), at.real("max", 2, largest));
}

value bound(const site& at) {
  if (at.op.inputs.size() != 2) throw input_error("it needs a tensor and one number");
  const std::size_t slot = at.is_fixed(0) ? 0 : 1;
  const float limit = at.fixed(slot).scalar();
  const bool lower = at.op.type == "Max";
  return clipped(at, at.flowing(1 - slot), lower ? limit : -largest, lower ? largest : limit);
}

/// The ratio counts even where the node says that it is not training.
value dropout(const site& at) {
  const float ratio = at.real("ratio", 1, 0.5F);
  return ratio == 0 ? at.flowing() : applied(at, at.flowing(), "Dropout", {{"ratio", ratio}});
}

value softmax(const site& at) {
  const auto& given = at.flowing();
  // Before opset 13, it covers every axis from the given one on.
  const bool flattens = at.state.file.opset < 13;
  const auto axis = axis_in(at.op.integer("axis", flattens ? 1 : -1), given.shape.size());
  given.position(axis);
  if (flattens && product(std::span(given.shape).subspan(axis + 1)) != 1)
    throw input_error("it covers several axes");
  auto order = given.order;
  std::erase(order, axis);
  order.push_back(axis);
  return applied(at, at.state.arrange(given, order), at.op.type);
}

value arithmetic(const site& at) { return combined(at, at.op.type, at.input(0), at.input(1)); }
value negation(const site& at) { return combined(at, "Mul", at.input(0), real_constant({}, {-1})); }
value inverse(const site& at) { return combined(at, "Div", real_constant({}, {1}), at.input(0)); }

value sum(const site& at) {
  value total = at.flowing();
  for (std::size_t slot = 1; slot < at.op.inputs.size(); ++slot)
    total = combined(at, "Add", total, at.input(slot));
  return total;
}

value swish(const site& at) {
  if (at.op.get("alpha", 1.0F) != 1) throw input_error("only an alpha of 1 is supported");
  return combined(at, "Mul", at.input(0), applied(at, at.flowing(), "Sigmoid"));
}

value power(const site& at) {
  const auto& base = at.flowing();
  const float exponent = at.fixed(1).scalar();
  if (exponent == 0.5F) return applied(at, base, "Sqrt");
  if (exponent == 1) return base;
  auto square = combined(at, "Mul", base, base);
  if (exponent == 2) return square;
  if (exponent == 3) return combined(at, "Mul", square, base);
  throw input_error("only the exponents 0.5, 1, 2 and 3 are supported");
}

/// Over height and width, these are poolings.
value reduce(const site& at) {
  const auto axes = at.integers("axes", 1).value_or(integer_list{});
  if (axes.empty()) throw input_error("it reduces over the whole batch");
  // Over the last axis it may begin a layer normalisation, which wants that axis innermost.
  const auto rank = at.shape().size();
  const bool by_rows = axes.size() == 1 && axis_in(axes[0], rank) == rank - 1;
  const auto given =
      at.state.arrange(at.flowing(), by_rows ? at.flowing().natural_order() : at.flowing().order);
  auto result = given;
  integer_list positions;
  for (const auto stated : axes) {
    const auto axis = axis_in(stated, given.shape.size());
    positions.push_back(given.position(axis));
    result.shape[axis] = -1;
  }
  auto remaining = result.shape;
  std::erase(remaining, -1);
  std::ranges::replace(result.shape, -1, 1);
  std::ranges::sort(positions);

  const auto size = given.dimensions();
  const bool planes = size.size() == 3 && positions == integer_list{2, 3};
  if (at.op.type == "ReduceMax") {
    if (!planes) throw input_error("only the maximum over height and width is supported");
    result = applied(at, result, "MaxPool",
                     {{"kernel_shape", integer_list(size.begin() + 1, size.end())},
                      {"strides", integer_list{1, 1}},
                      {"pads", integer_list(4)},
                      {"ceil_mode", std::int64_t{0}},
                      {"count_include_pad", std::int64_t{0}}});
  } else {
    result = planes ? applied(at, result, "GlobalAveragePool")
                    : applied(at, result, "ReduceMean", {{"axes", positions}});
  }
  const auto count = product(given.shape) / product(result.shape);
  if (at.op.type == "ReduceSum")
    result = combined(at, "Mul", result, integer_constant({}, {count}));
  return at.op.integer("keepdims", 1) != 0 ? result : reshaped(at.state, result, remaining);
}

value pad(const site& at) {
  const auto& given = at.flowing();
  const auto stated = at.integers("pads", 1).value_or(integer_list{});
  if (std::ranges::count(stated, 0) == std::ssize(stated)) return given;
  if (at.op.get<std::string>("mode", "constant") != "constant" || at.real("value", 2, 0) != 0)
    throw input_error("only padding with zeros is supported");

  auto result = at.state.arrange(given, given.order);
  const auto rank = result.dimensions().size();
  const auto axes = at.integers("axes", 3);
  const auto count = stated.size() / 2;
  integer_list pads(2 * rank);
  for (std::size_t side = 0; side < 2 * count; ++side) {
    const auto index = static_cast<std::int64_t>(side % count);
    const auto axis = axis_in(axes ? axes->at(index) : index, given.shape.size());
    if (stated[side] != 0) pads[side / count * rank + given.position(axis) - 1] = stated[side];
  }
  result = applied(at, result, "Pad", {{"pads", pads}});
  const auto& padded = at.state.made.model.tensors[result.tensor].dimensions;
  for (const auto axis : std::span(result.order).subspan(1))
    result.shape[axis] = static_cast<std::int64_t>(padded[result.position(axis) - 1]);
  return result;
}

constexpr rule elementwise_table[]{
    {"Add", arithmetic},
    {"Clip", clip},
    {"Div", arithmetic},
    {"Dropout", dropout},
    {"Erf", plain},
    {"Exp", plain},
    {"Gelu", gelu},
    {"HardSigmoid", hard_sigmoid},
    {"HardSwish", plain},
    {"LeakyRelu", leaky_relu},
    {"LogSoftmax", softmax},
    {"Max", bound},
    {"Min", bound},
    {"Mul", arithmetic},
    {"Neg", negation},
    {"Pad", pad},
    {"Pow", power},
    {"Reciprocal", inverse},
    {"ReduceMax", reduce},
    {"ReduceMean", reduce},
    {"ReduceSum", reduce},
    {"Relu", plain},
    {"Sigmoid", plain},
    {"Softmax", softmax},
    {"Sqrt", plain},
    {"Sub", arithmetic},
    {"Sum", sum},
    {"Swish", swish},
    {"Tanh", plain},
};

view with_rank(view given, std::size_t rank) {
  const auto added = rank - given.shape.size();
  given.shape.insert(given.shape.begin(), added, 1);
  for (auto& axis : given.order) axis += added;
  for (auto axis = added; axis > 0; --axis) given.order.insert(given.order.begin() + 1, axis - 1);
  return given;
}

/// A file does not say which of its tensors were parameters. Those that look like a shift or a
/// scale inside the network are trained; single numbers, and what prepares the input, are not.
bool looks_trained(const site& at, const std::string& type, const view& input,
                   const constant& operand) {
  if (!operand.learned || (type != "Add" && type != "Mul")) return false;
  if (!at.state.follows_training(input.tensor)) return false;
  if (operand.size() > 1) return true;
  const auto& before = *at.state.producer(input.tensor);
  const auto& size = at.state.made.model.tensors[input.tensor].dimensions;
  const bool has_one_output =
      (before.type == "Gemm" && size.back() == 1) || (before.type == "Conv" && size.front() == 1);
  return type == "Add" && has_one_output && before.parameters.size() == 1;
}

view with_constant(const site& at, const std::string& type, const view& given, constant operand,
                   bool operand_first) {
  const auto rank = std::max(given.shape.size(), operand.shape.size());
  auto result = with_rank(given, rank);
  operand.shape.insert(operand.shape.begin(), rank - operand.shape.size(), 1);
  if (operand.shape[result.batch_axis()] != 1)
    throw input_error(
        "its constant differs from sample to sample, which ties it to one batch size");

  // A vector fits any order of the axes.
  const bool is_vector = std::ranges::count(operand.shape, 1) + 1 >= std::ssize(operand.shape);
  if (operand.size() > 1)
    result = at.state.arrange(result, is_vector ? result.order : result.natural_order());
  dimension_list dimensions;
  for (const auto axis : result.order)
    if (!dimensions.empty() || operand.shape[axis] != 1) dimensions.push_back(operand.shape[axis]);
  if (dimensions.empty()) dimensions = {1};

  const auto kept = looks_trained(at, type, given, operand) ? storage::trained : storage::constant;
  result.tensor =
      at.emit(type, {result.tensor}, {{"parameter_first", std::int64_t{operand_first ? 1 : 0}}},
              {at.state.add_operand(operand, at.op.name + ".operand", dimensions, kept)});
  return result;
}

}  // namespace

std::span<const rule> elementwise_rules() { return elementwise_table; }

view combined(const site& at, const std::string& type, const value& left, const value& right) {
  if (const auto* first = std::get_if<constant>(&left))
    return with_constant(at, type, std::get<view>(right), *first, true);
  if (const auto* second = std::get_if<constant>(&right))
    return with_constant(at, type, std::get<view>(left), *second, false);

  const auto rank = std::max(std::get<view>(left).shape.size(), std::get<view>(right).shape.size());
  const auto first = with_rank(std::get<view>(left), rank);
  const auto second = with_rank(std::get<view>(right), rank);
  if (first.batch_axis() != second.batch_axis() || first.rows() != second.rows())
    throw input_error("its inputs have the batch on different axes, so it mixes samples");
  const auto& order = second.order == second.natural_order() ? second.order : first.order;
  const auto tensor =
      at.emit(type, {at.state.arrange(first, order).tensor, at.state.arrange(second, order).tensor},
              {{"parameter_first", std::int64_t{0}}});
  return {tensor, broadcast_shape(first.shape, second.shape), order};
}

}  // namespace covey::import
