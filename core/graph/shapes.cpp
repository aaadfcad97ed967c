#include "core/graph/shapes.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>

#include "core/error.hpp"

namespace covey {
namespace {

/// Keeps sums and products of attributes far from overflowing.
constexpr std::int64_t max_attribute = 1 << 24;

struct site {
  const graph& model;
  const operation& op;

  const dimension_list& input(std::size_t slot = 0) const {
    return model.tensors[op.inputs[slot]].dimensions;
  }
  const dimension_list& operand(std::size_t slot) const {
    return model.parameters[op.parameters[slot]].dimensions;
  }
  std::size_t number(const std::string& key) const {
    return static_cast<std::size_t>(op.get<std::int64_t>(key));
  }

  dimension_list list(const std::string& key, std::size_t count, std::int64_t least) const {
    const auto& items = op.get<integer_list>(key);
    const auto valid = [&](std::int64_t item) { return least <= item && item <= max_attribute; };
    if (items.size() != count || !std::ranges::all_of(items, valid))
      throw input_error("its {} {} are not {} numbers from {} up", key, items, count, least);
    return {items.begin(), items.end()};
  }

  void require_rank(std::size_t rank) const {
    if (input().size() != rank)
      throw input_error("it needs samples of {} axes, but gets {}", rank, input());
  }

  /// An optional parameter that is absent passes.
  void require_operand(std::size_t slot, const dimension_list& expected) const {
    if (slot < op.parameters.size() && operand(slot) != expected)
      throw input_error("\"{}\" has the shape {}, but samples of {} need {}",
                        model.parameters[op.parameters[slot]].name, operand(slot), input(),
                        expected);
  }
};

dimension_list slide(const site& at, std::size_t channels, const dimension_list& dilations,
                     bool round_up) {
  const auto window = at.list("kernel_shape", 2, 1);
  const auto strides = at.list("strides", 2, 1);
  const auto pads = at.list("pads", 4, 0);
  dimension_list result{channels};
  for (const std::size_t axis : {0, 1}) {
    const auto last = at.input()[axis + 1] + pads[axis];
    const auto reach = (window[axis] - 1) * dilations[axis] + 1;
    const auto room = last + pads[axis + 2] + (round_up ? strides[axis] - 1 : 0);
    if (room < reach)
      throw input_error("a {}x{} window meets only {}x{} values", window[0], window[1],
                        at.input()[1], at.input()[2]);
    const auto moves = (room - reach) / strides[axis];
    // Rounding up adds no window that would start beyond the input.
    result.push_back(round_up && moves * strides[axis] >= last ? moves : moves + 1);
  }
  return result;
}

dimension_list convolution(const site& at) {
  at.require_rank(3);
  const auto window = at.list("kernel_shape", 2, 1);
  const auto groups = at.number("group");
  const auto channels = at.operand(0).at(0);
  if (groups == 0 || at.input()[0] % groups != 0 || channels % groups != 0)
    throw input_error("{} channels in and {} out make no {} groups", at.input()[0], channels,
                      groups);
  at.require_operand(0, {channels, at.input()[0] / groups, window[0], window[1]});
  at.require_operand(1, {channels});
  return slide(at, channels, at.list("dilations", 2, 1), false);
}

dimension_list pooling(const site& at) {
  at.require_rank(3);
  const auto window = at.list("kernel_shape", 2, 1);
  const auto pads = at.list("pads", 4, 0);
  for (std::size_t side = 0; side < pads.size(); ++side)
    if (pads[side] >= window[side % 2]) throw input_error("its padding is as wide as its window");
  return slide(at, at.input()[0], {1, 1}, at.number("ceil_mode") != 0);
}

dimension_list global_pooling(const site& at) {
  at.require_rank(3);
  return {at.input()[0], 1, 1};
}

dimension_list dense(const site& at) {
  auto result = at.input();
  const bool transposed = at.number("transB") != 0;
  const auto width = transposed ? at.operand(0).at(0) : at.operand(0).back();
  at.require_operand(
      0, transposed ? dimension_list{width, result.back()} : dimension_list{result.back(), width});
  at.require_operand(1, {width});
  result.back() = width;
  return result;
}

dimension_list normalisation(const site& at) {
  const auto width = at.op.type == "BatchNormalization" ? at.input().front() : at.input().back();
  for (std::size_t slot = 0; slot < at.op.parameters.size(); ++slot)
    at.require_operand(slot, {width});
  return at.input();
}

dimension_list embedding(const site& at) {
  at.require_rank(1);
  return {at.input()[0], at.operand(0).at(1)};
}

dimension_list lstm(const site& at) {
  at.require_rank(2);
  const auto width = at.number("hidden_size");
  at.require_operand(0, {1, 4 * width, at.input()[1]});
  at.require_operand(1, {1, 4 * width, width});
  at.require_operand(2, {1, 8 * width});
  return {at.input()[0], width};
}

dimension_list arithmetic(const site& at) {
  auto result = at.input();
  const bool tensors = at.op.parameters.empty();
  const auto& other = tensors ? at.input(1) : at.operand(0);
  for (std::size_t back = 1; back <= other.size(); ++back) {
    const auto length = other[other.size() - back];
    if (length == 1) continue;
    if (tensors && result[result.size() - back] == 1) result[result.size() - back] = length;
    if (back > result.size() || result[result.size() - back] != length)
      throw input_error("{} does not broadcast to samples of {}", other, at.input());
  }
  return result;
}

dimension_list mean(const site& at) {
  auto result = at.input();
  for (const auto axis : at.op.get<integer_list>("axes")) result.at(axis - 1) = 1;
  return result;
}

dimension_list concatenation(const site& at) {
  const auto axis = at.number("axis") - 1;
  auto result = at.input();
  for (std::size_t slot = 1; slot < at.op.inputs.size(); ++slot) {
    auto other = at.input(slot);
    other.at(axis) = result.at(axis);
    if (other != result)
      throw input_error("{} and {} cannot be joined", at.input(), at.input(slot));
    result[axis] += at.input(slot)[axis];
  }
  return result;
}

dimension_list slice(const site& at) {
  auto result = at.input();
  result.at(at.number("axis") - 1) = at.number("end") - at.number("start");
  return result;
}

dimension_list padding(const site& at) {
  auto result = at.input();
  const auto pads = at.list("pads", 2 * result.size(), 0);
  for (std::size_t side = 0; side < pads.size(); ++side) result[side % result.size()] += pads[side];
  return result;
}

dimension_list transposition(const site& at) {
  dimension_list result;
  for (const auto axis : at.op.get<integer_list>("perm"))
    if (axis > 0) result.push_back(at.input().at(axis - 1));
  return result;
}

dimension_list flattening(const site& at) { return {volume(at.input())}; }

constexpr std::pair<std::string_view, dimension_list (*)(const site&)> rules[]{
    {"Add", arithmetic},
    {"AveragePool", pooling},
    {"BatchNormalization", normalisation},
    {"Concat", concatenation},
    {"Conv", convolution},
    {"Div", arithmetic},
    {"Flatten", flattening},
    {"Gather", embedding},
    {"Gemm", dense},
    {"GlobalAveragePool", global_pooling},
    {"LSTM", lstm},
    {"LayerNormalization", normalisation},
    {"MaxPool", pooling},
    {"Mul", arithmetic},
    {"Pad", padding},
    {"ReduceMean", mean},
    {"Slice", slice},
    {"Sub", arithmetic},
    {"Transpose", transposition},
};

}  // namespace

dimension_list output_dimensions(const graph& model, const operation& op) {
  const site at{model, op};
  for (const auto& [type, rule] : rules)
    if (type == op.type) return rule(at);
  return at.input();
}

}  // namespace covey
