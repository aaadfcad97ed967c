// Operators that read or change a tensor's shape, its order of axes or its type.

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

kernel compile_reshape(const kernel_context& at) {
  return {at.space.reshape(at.input(), at.output_extents), [&at](const array& dy) {
            return input_gradients{at.space.reshape(dy, at.input().extents())};
          }};
}

/// Only the layout's description changes. Values move when a reader asks for another layout.
kernel compile_transpose(const kernel_context& at) {
  const auto& order = at.op.get<integer_list>("perm");
  const std::vector<int> sources(order.begin(), order.end());
  std::vector<int> targets(order.size());
  for (int axis = 0; const int source : sources) targets[source] = axis++;
  const auto permute = [&space = at.space](const array& values, const std::vector<int>& to) {
    const auto whole = space.unpadded(values);
    return whole.seen_as(whole.layout.permute_axes(to));
  };
  return {permute(at.input(), targets),
          [=](const array& dy) { return input_gradients{permute(dy, sources)}; }};
}

value translate_identity(const node_context& at) { return at.input(0); }

/// The engine computes in floats, which also hold tokens. Any other type would change the values.
value converted(const node_context& at, std::int64_t type) {
  constexpr std::int64_t int32_type = 6;
  constexpr std::int64_t double_type = 11;
  if (at.is_constant(0)) return cast(at.constant_at(0), type);
  const bool keeps_tokens = at.state.reads_tokens && at.computed().tensor == 0 &&
                            (type == int64_type || type == int32_type);
  if (type == float_type || type == double_type || keeps_tokens) return at.input(0);
  throw input_error(
      "it turns floats into ONNX's type {}; export the model in float32, outside any autocast",
      type);
}

value translate_cast(const node_context& at) { return converted(at, at.op.integer("to")); }

value translate_cast_like(const node_context& at) {
  return converted(at, !at.is_constant(1) || at.constant_at(1).reals ? float_type : int64_type);
}

value translate_shape(const node_context& at) {
  const auto& shape = at.shape();
  const auto rank = std::ssize(shape);
  const auto start = clamped(at.op.integer("start"), rank);
  const auto end = std::max(start, clamped(at.op.integer("end", rank), rank));
  return integer_constant({end - start}, {shape.begin() + start, shape.begin() + end});
}

value translate_size(const node_context& at) { return integer_constant({}, {product(at.shape())}); }

value translate_reshape(const node_context& at) {
  auto shape = at.constant_at(1).list();
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    if (shape[axis] == 0 && at.op.integer("allowzero") == 0) shape[axis] = at.shape().at(axis);
  return with_shape(at, shape);
}

value translate_flatten(const node_context& at) {
  const auto axis = clamped(at.op.integer("axis", 1), std::ssize(at.shape()));
  return with_shape(at, {product_before(at.shape(), axis), -1});
}

value translate_squeeze(const node_context& at) {
  auto shape = at.shape();
  const auto axes = at.integers("axes", 1);
  // Without the batch axis, `with_shape` merges it into the next one, or refuses.
  if (at.state.file.input.shape.front() == 1 && !axes) std::erase(shape, symbolic_batch);
  if (!axes) std::erase(shape, 1);
  for (const auto axis : axes.value_or(integer_list{})) shape[axis_in(axis, shape.size())] = -1;
  std::erase(shape, -1);
  return with_shape(at, shape);
}

value translate_unsqueeze(const node_context& at) {
  const auto axes = at.integers("axes", 1).value_or(integer_list{});
  integer_list shape(at.shape().size() + axes.size(), -1);
  for (const auto axis : axes) shape[axis_in(axis, shape.size())] = 1;
  for (const auto length : at.shape()) *std::ranges::find(shape, -1) = length;
  return with_shape(at, shape);
}

value translate_transpose(const node_context& at) {
  const auto rank = at.shape().size();
  axis_list reversed(rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  axis_list permutation;
  for (const auto axis : at.op.get("perm", integer_list(reversed.begin(), reversed.end())))
    permutation.push_back(axis_in(axis, rank));
  if (!std::ranges::is_permutation(permutation, reversed))
    throw input_error("{} is no order of {} axes", permutation, rank);
  if (at.is_constant(0)) return transpose(at.constant_at(0), permutation);

  auto result = at.computed();
  for (std::size_t axis = 0; axis < rank; ++axis)
    result.shape[axis] = at.shape()[permutation[axis]];
  for (auto& axis : result.order) axis = std::ranges::find(permutation, axis) - permutation.begin();
  return result;
}

dimension_list transpose_shape(const shape_context& at) {
  dimension_list result;
  for (const auto axis : at.op.get<integer_list>("perm"))
    if (axis > 0) result.push_back(at.input().at(axis - 1));
  return result;
}

dimension_list flatten_shape(const shape_context& at) { return {volume(at.input())}; }

std::string write_reshape(graph_writer& out, const operation& op, const name_list& inputs) {
  return out.node(op.type, {inputs[0], out.integers(with_batch(out.dimensions(op)))});
}

}  // namespace

operator_list reshape_operators() {
  return {
      {.type = "Cast", .translate = translate_cast, .takes_constants = true},
      {.type = "CastLike",
       .translate = translate_cast_like,
       .takes_constants = true,
       .value_inputs = 1},
      {.type = "Flatten",
       .translate = translate_flatten,
       .shape = flatten_shape,
       .compile = compile_reshape,
       .takes_constants = true},
      {.type = "Identity", .translate = translate_identity, .takes_constants = true},
      {.type = "Reshape",
       .translate = translate_reshape,
       .compile = compile_reshape,
       .write = write_reshape,
       .takes_constants = true},
      {.type = "Shape", .translate = translate_shape, .takes_constants = true, .value_inputs = 0},
      {.type = "Size", .translate = translate_size, .takes_constants = true, .value_inputs = 0},
      {.type = "Squeeze", .translate = translate_squeeze, .takes_constants = true},
      {.type = "Transpose",
       .translate = translate_transpose,
       .shape = transpose_shape,
       .compile = compile_transpose,
       .takes_constants = true},
      {.type = "Unsqueeze", .translate = translate_unsqueeze, .takes_constants = true},
  };
}

}  // namespace covey::operators
