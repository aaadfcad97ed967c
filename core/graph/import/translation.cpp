#include "core/graph/import/translation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/graph/construction.hpp"

namespace covey::import {

dimension_list view::dimensions() const {
  dimension_list result;
  if (rows() > 1 || order.size() == 1) result.push_back(rows());
  for (const auto axis : std::span(order).subspan(1)) result.push_back(shape[axis]);
  return result;
}

std::int64_t view::position(std::size_t axis) const {
  if (axis == batch_axis())
    throw input_error("it works along the batch axis, so its samples would not stay apart");
  return std::ranges::find(order, axis) - order.begin() + (rows() > 1 ? 1 : 0);
}

axis_list view::natural_order() const {
  auto result = order;
  std::sort(result.begin() + 1, result.end());
  return result;
}

view natural_view(std::size_t tensor, integer_list shape) {
  axis_list order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](std::size_t axis) { return holds_batch(shape[axis]); });
  return {tensor, std::move(shape), std::move(order)};
}

std::size_t translation::emit(operation op, dimension_list dimensions) {
  const bool trained =
      std::ranges::any_of(op.inputs, [&](auto input) { return follows_training(input); }) ||
      std::ranges::any_of(op.parameters, [&](auto index) {
        return made.model.parameters[index].kept == storage::trained;
      });
  const auto output = add_operation(made.model, std::move(op), std::move(dimensions));
  if (trained) after_training_.insert(output);
  return output;
}

const operation* translation::producer(std::size_t tensor) const {
  return tensor == 0 ? nullptr : &made.model.operations[tensor - 1];
}

std::size_t translation::reshape(std::size_t tensor, const dimension_list& dimensions) {
  if (made.model.dimensions(tensor) == dimensions) return tensor;
  auto& known = reshaped_[{tensor, dimensions}];
  if (known == 0)
    known = emit({.type = dimensions.size() == 1 ? "Flatten" : "Reshape", .inputs = {tensor}},
                 dimensions);
  return known;
}

view translation::arrange(const view& given, const axis_list& order) {
  view result{given.tensor, given.shape, order};
  const auto long_axes = [&](axis_list axes) {
    std::erase_if(axes, [&](std::size_t axis) { return given.shape[axis] == 1; });
    return axes;
  };
  if (long_axes(given.order) != long_axes(order)) {
    integer_list permutation{0};
    if (given.rows() > 1) permutation.push_back(1);
    for (const auto axis : std::span(order).subspan(1)) permutation.push_back(given.position(axis));
    const auto input = reshape(given.tensor, given.dimensions());
    auto& known = transposed_[{input, permutation}];
    if (known == 0)
      known = emit({.type = "Transpose", .attributes = {{"perm", permutation}}, .inputs = {input}});
    result.tensor = known;
  }
  result.tensor = reshape(result.tensor, result.dimensions());
  return result;
}

std::size_t translation::add_operand(const constant& given, const std::string& name,
                                     dimension_list dimensions, storage kept) {
  if (volume(dimensions) != given.size())
    throw input_error("\"{}\" has {} values in place of {}", name, given.size(),
                      volume(dimensions));
  auto entries = given.floats();
  if (kept != storage::constant &&
      !std::ranges::all_of(entries, [](float entry) { return std::isfinite(entry); }))
    throw input_error("\"{}\" holds a value that is not finite", name);

  auto source = assembly_of(given);
  const auto stem = source.parts.empty() ? name : source.parts.front().name;
  const bool shared = std::ranges::any_of(
      source.parts, [&](const stored_tensor& part) { return names_.contains(part.name); });
  // An optimising exporter also merges tensors that are merely equal, as fresh biases are.
  if (shared && kept == storage::trained && !(given.is_uniform() && file.merges_equal_tensors))
    throw input_error(
        "it shares \"{}\" with another node, and tied weights cannot be trained; if this is an "
        "unrolled LSTM, export it with dynamo=False",
        stem);
  if (kept == storage::trained && given.result_of == constant::arithmetic::mask)
    throw input_error(
        "\"{}\" is weights times a mask, which training would not keep; remove the pruning, or "
        "train the module with covey.attach",
        name);
  if (kept == storage::trained && given.result_of == constant::arithmetic::some)
    computed.push_back(name);
  if (shared && kept == storage::trained) untied.push_back(stem);
  if (shared) source = {};
  for (const auto& part : source.parts) names_.insert(part.name);

  auto unique = stem;
  if (source.parts.empty())
    for (int count = 2; !names_.insert(unique).second; ++count)
      unique = fmt::format("{}_{}", stem, count);
  origin.in_file[unique] = std::move(source);
  made.values.push_back(std::move(entries));
  return add_parameter(made.model, unique, std::move(dimensions), kept, max_imported_parameters);
}

const value& node_context::input(std::size_t slot) const {
  if (!has(slot)) throw input_error("its input {} is missing", slot + 1);
  const auto found = state.values.find(op.inputs[slot]);
  if (found == state.values.end())
    throw input_error("it reads \"{}\", which no supported output before it gives",
                      op.inputs[slot]);
  return found->second;
}

const constant& node_context::constant_at(std::size_t slot) const {
  if (!is_constant(slot)) throw input_error("\"{}\" must not depend on the input", op.inputs[slot]);
  return std::get<constant>(input(slot));
}

const view& node_context::computed(std::size_t slot) const {
  if (is_constant(slot)) throw input_error("\"{}\" must depend on the input", op.inputs[slot]);
  return std::get<view>(input(slot));
}

const integer_list& node_context::shape(std::size_t slot) const {
  return is_constant(slot) ? constant_at(slot).shape : computed(slot).shape;
}

std::optional<integer_list> node_context::integers(const std::string& key, std::size_t slot) const {
  if (has(slot)) return constant_at(slot).list();
  if (op.attributes.contains(key)) return op.get(key, integer_list{});
  return std::nullopt;
}

float node_context::real(const std::string& key, std::size_t slot, float otherwise) const {
  return has(slot) ? constant_at(slot).scalar() : op.get(key, otherwise);
}

std::size_t node_context::emit(const std::string& type, index_list inputs, attribute_map attributes,
                               index_list parameters) const {
  return state.emit(
      {op.name, type, std::move(attributes), std::move(inputs), std::move(parameters)});
}

void node_context::set_output(std::size_t slot, value result) const {
  if (slot < op.outputs.size() && !op.outputs[slot].empty())
    state.values.insert_or_assign(op.outputs[slot], std::move(result));
}

}  // namespace covey::import
