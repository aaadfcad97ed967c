// Operators that move entries without changing them, for constants and for views.

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/graph/import/translation.hpp"

namespace covey::import {
namespace {

std::int64_t product_before(const integer_list& shape, std::size_t axis) {
  return product(std::span(shape).first(axis));
}

/// The batch of the example that the model was exported with.
std::int64_t example_batch(const site& at) {
  return std::max<std::int64_t>(at.state.file.input.shape.front(), 1);
}

[[noreturn]] void refuse_mixing() {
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

/// Finds the batch in a shape that has the example's batch baked in.
integer_list freed(const site& at, const view& given, const integer_list& asked) {
  const auto batch = example_batch(at);
  auto shape = completed(asked, product(given.shape) / symbolic_batch * batch);
  const auto before = product_before(given.shape, given.batch_axis());
  const bool free = at.state.file.input.shape.front() == 0;
  const auto merit = [&](std::size_t axis) {
    if (product_before(shape, axis) != before || shape[axis] % batch != 0) return 0;
    if (shape[axis] != batch) return 1;
    return free && asked[axis] == -1 ? 4 : axis == given.batch_axis() ? 3 : 2;
  };
  std::size_t best = 0;
  for (std::size_t axis = 1; axis < shape.size(); ++axis)
    if (merit(axis) > merit(best)) best = axis;
  if (shape.empty() || merit(best) == 0) refuse_mixing();
  shape[best] = shape[best] / batch * symbolic_batch;
  return shape;
}

value with_shape(const site& at, const integer_list& shape) {
  if (at.is_fixed(0)) {
    auto result = at.fixed(0);
    result.shape = completed(shape, product(result.shape));
    return result;
  }
  const auto& given = at.flowing();
  return reshaped(at.state, given,
                  std::ranges::any_of(shape, holds_batch) ? completed(shape, product(given.shape))
                                                          : freed(at, given, shape));
}

value identity(const site& at) { return at.input(0); }

value converted(const site& at, bool real) {
  if (!at.is_fixed(0)) {
    if (!real && at.flowing().tensor != 0) throw input_error("it turns floats into integers");
    return at.input(0);
  }
  const auto& given = at.fixed(0);
  if (real == (given.reals != nullptr)) return given;
  std::vector<float> entries(given.size());
  for (std::size_t index = 0; index < entries.size(); ++index) entries[index] = given.real(index);
  if (real) return real_constant(given.shape, std::move(entries));
  return integer_constant(given.shape, {entries.begin(), entries.end()});
}

value cast(const site& at) {
  constexpr std::int64_t double_type = 11;
  const auto type = at.op.integer("to");
  return converted(at, type == float_type || type == double_type);
}

value cast_like(const site& at) { return converted(at, !at.is_fixed(1) || at.fixed(1).reals); }

std::int64_t clamped(std::int64_t index, std::int64_t length, std::int64_t least = 0) {
  return std::clamp(index < 0 ? index + length : index, least, length + least);
}

value shape_of(const site& at) {
  const auto& shape = at.shape();
  const auto rank = std::ssize(shape);
  const auto start = clamped(at.op.integer("start"), rank);
  const auto end = std::max(start, clamped(at.op.integer("end", rank), rank));
  return integer_constant({end - start}, {shape.begin() + start, shape.begin() + end});
}

value size_of(const site& at) { return integer_constant({}, {product(at.shape())}); }

value reshape(const site& at) {
  auto shape = at.fixed(1).list();
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] == 0 && at.op.integer("allowzero") == 0) shape[axis] = at.shape().at(axis);
  return with_shape(at, shape);
}

value flatten(const site& at) {
  const auto axis = clamped(at.op.integer("axis", 1), std::ssize(at.shape()));
  return with_shape(at, {product_before(at.shape(), axis), -1});
}

value squeeze(const site& at) {
  auto shape = at.shape();
  const auto axes = at.integers("axes", 1);
  // Without the batch axis, `with_shape` merges it into the next one, or refuses.
  if (at.state.file.input.shape.front() == 1 && !axes) std::erase(shape, symbolic_batch);
  if (!axes) std::erase(shape, 1);
  for (const auto axis : axes.value_or(integer_list{})) shape[axis_in(axis, shape.size())] = -1;
  std::erase(shape, -1);
  return with_shape(at, shape);
}

value unsqueeze(const site& at) {
  const auto axes = at.integers("axes", 1).value_or(integer_list{});
  integer_list shape(at.shape().size() + axes.size(), -1);
  for (const auto axis : axes) shape[axis_in(axis, shape.size())] = 1;
  for (const auto length : at.shape()) *std::ranges::find(shape, -1) = length;
  return with_shape(at, shape);
}

value permute(const site& at) {
  const auto rank = at.shape().size();
  axis_list reversed(rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  axis_list permutation;
  for (const auto axis : at.op.get("perm", integer_list(reversed.begin(), reversed.end())))
    permutation.push_back(axis_in(axis, rank));
  if (!std::ranges::is_permutation(permutation, reversed))
    throw input_error("{} is no order of {} axes", permutation, rank);
  if (at.is_fixed(0)) return transpose(at.fixed(0), permutation);

  auto result = at.flowing();
  for (std::size_t axis = 0; axis < rank; ++axis)
    result.shape[axis] = at.shape()[permutation[axis]];
  for (auto& axis : result.order) axis = std::ranges::find(permutation, axis) - permutation.begin();
  return result;
}

integer_list with_axes(integer_list shape, std::size_t replaced, const integer_list& lengths) {
  shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(replaced)), lengths.begin(),
               lengths.end());
  return shape;
}

/// The entries at `indices` along an axis, which becomes the axes `lengths`.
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

value cut(const site& at, const value& given, std::size_t axis, std::int64_t start,
          std::int64_t end, std::int64_t step = 1) {
  if (const auto* flowing = std::get_if<view>(&given)) {
    if (step != 1) throw input_error("only slices with a step of 1 can be trained");
    const auto length = flowing->shape[axis];
    if (axis == flowing->batch_axis() && start == 0 && end == flowing->rows() * example_batch(at))
      return given;
    return sliced(at, *flowing, axis, clamped(start, length), clamped(end, length));
  }
  const auto& fixed = std::get<constant>(given);
  const auto length = fixed.shape[axis];
  if (step == 0) throw input_error("its step is 0");
  step = std::clamp(step, -length - 1, length + 1);
  const auto least = step < 0 ? -1 : 0;
  end = clamped(end, length, least);
  integer_list indices;
  for (auto index = clamped(start, length, least); step < 0 ? index > end : index < end;
       index += step)
    indices.push_back(index);
  return take(fixed, axis, indices, {std::ssize(indices)});
}

value slice(const site& at) {
  const auto starts = at.integers("starts", 1).value_or(integer_list{});
  const auto ends = at.integers("ends", 2).value_or(integer_list{});
  const auto axes = at.integers("axes", 3);
  const auto steps = at.integers("steps", 4);
  auto result = at.input(0);
  for (std::size_t index = 0; index < starts.size(); ++index)
    result =
        cut(at, result, axis_in(axes ? axes->at(index) : std::int64_t(index), at.shape().size()),
            starts[index], ends.at(index), steps ? steps->at(index) : 1);
  return result;
}

value split(const site& at) {
  const auto axis = axis_in(at.op.integer("axis"), at.shape().size());
  const auto count = std::ssize(at.op.outputs);
  const auto lengths =
      at.integers("split", 1).value_or(integer_list(count, (at.shape()[axis] + count - 1) / count));
  std::vector<value> pieces;
  std::int64_t start = 0;
  for (const auto length : lengths) {
    const auto end = start + std::clamp<std::int64_t>(length, 0, at.shape()[axis]);
    pieces.push_back(cut(at, at.input(0), axis, start, end));
    at.give(pieces.size() - 1, pieces.back());
    start = end;
  }
  return pieces.at(0);
}

value embed(const site& at) {
  const auto& table = at.fixed(0);
  const auto& tokens = at.flowing(1);
  if (tokens.tensor != 0 || table.shape.size() != 2 || at.op.integer("axis") != 0)
    throw input_error("only an embedding of the model's input can be trained");
  auto result = at.state.arrange(tokens, tokens.order);
  result.tensor =
      at.emit("Gather", {result.tensor}, {},
              {at.state.add_operand(table, at.op.inputs[0],
                                    {table.shape.begin(), table.shape.end()}, storage::trained)});
  result.order.push_back(result.shape.size());
  result.shape.push_back(table.shape[1]);
  return result;
}

/// Every entry in order, as PyTorch's new exporter spells a change of strides.
value gather_all(const site& at, std::size_t axis, const constant& indices) {
  const auto& given = at.flowing();
  integer_list every(indices.size());
  std::iota(every.begin(), every.end(), 0);
  const auto length =
      axis == given.batch_axis() ? given.rows() * example_batch(at) : given.shape[axis];
  if (indices.list() != every || std::ssize(every) != length)
    throw input_error("only a single index can be trained");
  return with_shape(at, with_axes(given.shape, axis, indices.shape));
}

value gather(const site& at) {
  if (!at.is_fixed(1)) return embed(at);
  const auto axis = axis_in(at.op.integer("axis"), at.shape().size());
  const auto& indices = at.fixed(1);
  if (at.is_fixed(0)) return take(at.fixed(0), axis, indices.list(), indices.shape);
  if (indices.size() != 1) return gather_all(at, axis, indices);
  const auto index = static_cast<std::int64_t>(axis_in(indices.list()[0], at.shape()[axis]));
  const auto result = sliced(at, at.flowing(), axis, index, index + 1);
  return reshaped(at.state, result, with_axes(result.shape, axis, indices.shape));
}

constant join_constants(const site& at, std::size_t axis, const integer_list& shape) {
  std::vector<constant> sources;
  sources.reserve(at.op.inputs.size());
  for (std::size_t slot = 0; slot < at.op.inputs.size(); ++slot) sources.push_back(at.fixed(slot));
  const auto rows = product(shape) == 0 ? 0 : static_cast<std::size_t>(product_before(shape, axis));
  auto places = walk(shape, strides_of(shape));
  auto next = places.begin();
  for (std::size_t row = 0; row < rows; ++row) {
    std::size_t first = 0;
    for (const auto& source : sources) {
      const auto width = source.size() / rows;
      for (std::size_t index = 0; index < width; ++index) *next++ = first + row * width + index;
      first += source.size();
    }
  }
  return pick(sources, shape, places);
}

value concatenate(const site& at) {
  if (at.op.inputs.size() == 1) return at.input(0);
  auto shape = at.shape();
  const auto axis = axis_in(at.op.integer("axis"), shape.size());
  if (!at.is_fixed(0)) at.flowing().position(axis);
  for (std::size_t slot = 1; slot < at.op.inputs.size(); ++slot) {
    auto other = at.shape(slot);
    const auto length = std::exchange(other.at(axis), shape[axis]);
    if (at.is_fixed(slot) != at.is_fixed(0))
      throw input_error("it joins a constant to values that depend on the input");
    if (other != shape) throw input_error("its inputs differ in shape");
    shape[axis] += length;
  }
  if (at.is_fixed(0)) return join_constants(at, axis, shape);

  view result{0, shape, at.flowing().order};
  std::vector<std::size_t> inputs;
  inputs.reserve(at.op.inputs.size());
  for (std::size_t slot = 0; slot < at.op.inputs.size(); ++slot)
    inputs.push_back(at.state.arrange(at.flowing(slot), result.order).tensor);
  result.tensor = at.emit("Concat", inputs, {{"axis", result.position(axis)}});
  return result;
}

constexpr rule movement_table[]{
    {"Cast", cast},         {"CastLike", cast_like},  {"Concat", concatenate}, {"Flatten", flatten},
    {"Gather", gather},     {"Identity", identity},   {"Reshape", reshape},    {"Shape", shape_of},
    {"Size", size_of},      {"Slice", slice},         {"Split", split},        {"Squeeze", squeeze},
    {"Transpose", permute}, {"Unsqueeze", unsqueeze},
};

}  // namespace

std::span<const rule> movement_rules() { return movement_table; }

view reshaped(translation& state, const view& given, const integer_list& shape) {
  if (shape == given.shape) return given;
  auto result = natural_view(given.tensor, shape);
  const auto before = product_before(given.shape, given.batch_axis());
  if (product_before(shape, result.batch_axis()) != before ||
      (before > 1 && (given.rows() > 1 || result.rows() > 1)))
    refuse_mixing();
  if (given.order != given.natural_order())
    result.tensor = state.arrange(given, given.natural_order()).tensor;
  return result;
}

view sliced(const site& at, const view& given, std::size_t axis, std::int64_t start,
            std::int64_t end) {
  if (start == 0 && end == given.shape[axis]) return given;
  auto result = at.state.arrange(given, given.order);
  result.tensor = at.emit("Slice", {result.tensor},
                          {{"axis", result.position(axis)}, {"start", start}, {"end", end}});
  result.shape[axis] = end - start;
  return result;
}

}  // namespace covey::import
