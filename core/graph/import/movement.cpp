// Reshaping and slicing, for constants and for views.

#include <fmt/ranges.h>

#include <algorithm>

#include "core/graph/import/rule_helpers.hpp"

namespace covey::import {
namespace {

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
