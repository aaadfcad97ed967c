// Elementwise operations on views, with broadcasting.

#include <algorithm>

#include "core/graph/import/rule_helpers.hpp"

namespace covey::import {
namespace {

view with_rank(view given, std::size_t rank) {
  const auto added = rank - given.shape.size();
  given.shape.insert(given.shape.begin(), added, 1);
  for (auto& axis : given.order) axis += added;
  for (auto axis = added; axis > 0; --axis) given.order.insert(given.order.begin() + 1, axis - 1);
  return given;
}

/// A file does not say which of its tensors were parameters. Those that look like a shift or a
/// scale inside the network are trained; single numbers, and what prepares the input, are not.
bool looks_trained(const node_context& at, const std::string& type, const view& input,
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

view with_constant(const node_context& at, const std::string& type, const view& given,
                   constant operand, bool operand_first) {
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

view apply_unary(const node_context& at, view given, const std::string& type,
                 attribute_map attributes) {
  given.tensor = at.emit(type, {given.tensor}, std::move(attributes));
  return given;
}

view apply_binary(const node_context& at, const std::string& type, const value& left,
                  const value& right) {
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
