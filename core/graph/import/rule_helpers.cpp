#include "core/graph/import/rule_helpers.hpp"

#include <fmt/ranges.h>

#include <algorithm>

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
  const auto& size = at.state.made.model.dimensions(input.tensor);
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
  return apply_unary(at, result, type, {{"parameter_first", operand_first ? 1 : 0}},
                     {at.state.add_operand(operand, at.op.name + ".operand", dimensions, kept)});
}

/// Exporters fill in zeros or ones for a bias or a scale that the module does not have.
bool is_filler(const constant& given) { return !given.learned && given.is_uniform(); }

[[noreturn]] void throw_batch_lost() {
  throw input_error(
      "it does not keep the batch axis, so its samples would not stay apart; export the model "
      "with a free batch axis that its code leaves first");
}

/// Fills in a length of -1.
integer_list completed(integer_list shape, std::int64_t size) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = size / std::max<std::int64_t>(product(shape), 1);
  }
  if (product(shape) != size) throw input_error("its input does not fill the shape {}", shape);
  return shape;
}

/// Finds the batch in a shape that has the example's batch size as a fixed number.
integer_list with_symbolic_batch(const node_context& at, const view& given,
                                 const integer_list& asked) {
  const auto batch = example_batch(at);
  auto shape = completed(asked, product(given.shape) / symbolic_batch * batch);
  const auto before = product_before(given.shape, given.batch_axis());
  const bool free = at.state.file.input.shape.front() == 0;
  const auto preference = [&](std::size_t axis) {
    if (product_before(shape, axis) != before || shape[axis] % batch != 0) return 0;
    if (shape[axis] != batch) return 1;
    return free && asked[axis] == -1 ? 4 : axis == given.batch_axis() ? 3 : 2;
  };
  std::size_t best = 0;
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    if (preference(axis) > preference(best)) best = axis;
  if (shape.empty() || preference(best) == 0) throw_batch_lost();
  shape[best] = shape[best] / batch * symbolic_batch;
  return shape;
}

}  // namespace

view apply_unary(const node_context& at, view given, const std::string& type,
                 attribute_map attributes, index_list parameters) {
  given.tensor = at.emit(type, {given.tensor}, std::move(attributes), std::move(parameters));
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
              {{"parameter_first", 0}});
  return {tensor, broadcast_shape(first.shape, second.shape), order};
}

std::size_t add_weights(const node_context& at, std::size_t slot) {
  const auto& given = at.constant_at(slot);
  return at.state.add_operand(given, at.op.inputs[slot], given.dimensions(), storage::trained);
}

std::size_t add_vector(const node_context& at, std::size_t slot, storage kept) {
  const auto& given = at.constant_at(slot);
  return at.state.add_operand(
      given, at.op.inputs[slot], {given.size()},
      kept == storage::trained && is_filler(given) ? storage::constant : kept);
}

bool has_bias(const node_context& at, std::size_t slot) {
  return at.has(slot) && !(is_filler(at.constant_at(slot)) && at.constant_at(slot).is_zero());
}

index_list with_bias(const node_context& at, std::size_t first, std::size_t slot) {
  return has_bias(at, slot) ? index_list{first, add_vector(at, slot)} : index_list{first};
}

view batch_first(const node_context& at) {
  const auto& given = at.computed();
  if (given.batch_axis() != 0 || given.rows() != 1)
    throw input_error("its input's first axis is not the batch alone");
  return at.state.arrange(given, given.natural_order());
}

view last_axis_last(const node_context& at, const view& given) {
  given.position(given.shape.size() - 1);
  return at.state.arrange(given, given.natural_order());
}

window_input::window_input(const node_context& at) : at_(at), input_(batch_first(at)) {
  if (input_.shape.size() != 3 && input_.shape.size() != 4)
    throw input_error("only windows over one or two axes are supported");
  if (input_.shape.size() == 3) input_.shape.insert(input_.shape.begin() + 2, 1);
}

integer_list window_input::pair(const std::string& key) const {
  auto values = at_.op.get(key, integer_list{1, 1});
  if (values.size() == 1) values.insert(values.begin(), 1);
  const auto valid = [](std::int64_t length) { return length > 0 && length < symbolic_batch; };
  if (values.size() != 2 || !std::ranges::all_of(values, valid))
    throw input_error("its {} are not two positive numbers", key);
  return values;
}

attribute_map window_input::geometry(const integer_list& window) const {
  const auto strides = pair("strides");
  const auto mode = at_.op.get<std::string>("auto_pad", "NOTSET");
  auto pads = at_.op.get("pads", integer_list(4));
  if (pads.size() == 2) pads = {0, pads[0], 0, pads[1]};
  if (mode.starts_with("SAME"))
    for (const std::size_t axis : {0, 1}) {
      const auto reach = (window[axis] - 1) * pair("dilations")[axis] + 1;
      const auto total = std::max<std::int64_t>(reach - 1 - (size()[axis] - 1) % strides[axis], 0);
      pads.at(axis) = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      pads.at(axis + 2) = total - pads[axis];
    }
  return {{"kernel_shape", window}, {"strides", strides}, {"pads", pads}};
}

view window_input::apply(const std::string& type, attribute_map attributes,
                         index_list parameters) const {
  const dimension_list dimensions(input_.shape.begin() + 1, input_.shape.end());
  const auto output = at_.emit(type, {at_.state.reshape(input_.tensor, dimensions)},
                               std::move(attributes), std::move(parameters));
  auto shape = with_batch(at_.state.made.model.dimensions(output), symbolic_batch);
  if (at_.shape().size() == 3) shape.erase(shape.begin() + 2);
  return natural_view(output, shape);
}

std::int64_t product_before(const integer_list& shape, std::size_t axis) {
  return product(std::span(shape).first(axis));
}

std::int64_t example_batch(const node_context& at) {
  return std::max<std::int64_t>(at.state.file.input.shape.front(), 1);
}

std::int64_t clamped(std::int64_t index, std::int64_t length, std::int64_t least) {
  return std::clamp(index < 0 ? index + length : index, least, length + least);
}

value with_shape(const node_context& at, const integer_list& shape) {
  if (at.is_constant(0)) {
    auto result = at.constant_at(0);
    result.shape = completed(shape, product(result.shape));
    return result;
  }
  const auto& given = at.computed();
  return reshaped(at.state, given,
                  std::ranges::any_of(shape, holds_batch) ? completed(shape, product(given.shape))
                                                          : with_symbolic_batch(at, given, shape));
}

integer_list with_axes(integer_list shape, std::size_t replaced, const integer_list& lengths) {
  shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(replaced)), lengths.begin(),
               lengths.end());
  return shape;
}

constant take(const constant& given, std::size_t axis, const integer_list& indices,
              const integer_list& lengths) {
  const auto inner = strides_of(given.shape)[axis];
  const auto length = given.shape[axis];
  auto places =
      walk({product_before(given.shape, axis), std::ssize(indices), inner}, {length * inner, 0, 1});
  for (std::size_t place = 0; place < places.size(); ++place)
    places[place] += axis_in(indices[place / inner % indices.size()], length) * inner;
  return pick({&given, 1}, with_axes(given.shape, axis, lengths), places);
}

view reshaped(translation& state, const view& given, const integer_list& shape) {
  if (shape == given.shape) return given;
  auto result = natural_view(given.tensor, shape);
  const auto before = product_before(given.shape, given.batch_axis());
  if (product_before(shape, result.batch_axis()) != before ||
      (before > 1 && (given.rows() > 1 || result.rows() > 1)))
    throw_batch_lost();
  if (given.order != given.natural_order())
    result.tensor = state.arrange(given, given.natural_order()).tensor;
  return result;
}

view sliced(const node_context& at, const view& given, std::size_t axis, std::int64_t start,
            std::int64_t end) {
  if (start == 0 && end == given.shape[axis]) return given;
  auto result = at.state.arrange(given, given.order);
  result.tensor = at.emit("Slice", {result.tensor},
                          {{"axis", result.position(axis)}, {"start", start}, {"end", end}});
  result.shape[axis] = end - start;
  return result;
}

}  // namespace covey::import
