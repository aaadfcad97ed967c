// Operators that cut, join or pad tensors.

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

/// The box of these extents that starts at `corner`. It can only be the source or the target of a
/// copy.
array box(const array& whole, const dims& extents, const dims& corner) {
  return whole.seen_as(whole.layout.submemory_desc(extents, corner));
}

array copy_box(workspace& space, const array& whole, const memory_layout& part,
               const dims& corner) {
  const auto result = space.allocate(part);
  space.copy(box(whole, part.dims(), corner), result);
  return result;
}

array zero_padded(workspace& space, const array& part, const dims& extents, const dims& corner) {
  const auto source = space.plain(part);
  const auto result = space.allocate(plain_layout(extents));
  space.fill_with_zeros(result);
  space.copy(source, box(result, part.extents(), corner));
  return result;
}

/// The block of channels in which parts can be joined without padding between them, or 0.
std::size_t common_block(const kernel_context& at) {
  std::size_t block = 0;
  for (const auto& part : at.inputs) block = std::max(block, channel_block(part.value.layout));
  const auto fills_blocks = [&](const variable& part) {
    return part.value.extents()[1] % block == 0;
  };
  return block != 0 && std::ranges::all_of(at.inputs, fills_blocks) ? block : 0;
}

kernel compile_concat(const kernel_context& at) {
  auto& space = at.space;
  const auto axis = at.op.integer("axis");
  const auto layout_of = [block = common_block(at)](const dims& extents) {
    return block == 0 ? plain_layout(extents) : blocked_layout(extents, block);
  };
  const auto joined = space.allocate(layout_of(at.output_extents));
  std::vector<dims> corners;
  for (dims corner(at.output_extents.size()); const auto& part : at.inputs) {
    const auto extents = part.value.extents();
    space.copy(space.convert(part.value, layout_of(extents)), box(joined, extents, corner));
    corners.push_back(corner);
    corner[axis] += extents[axis];
  }
  return {joined, [=, &at, &space](const array& gradient) {
            const auto dy = space.convert(gradient, joined.layout);
            input_gradients parts(corners.size());
            for (std::size_t i = 0; i < parts.size(); ++i)
              if (at.inputs[i].wants_gradient)
                parts[i] = copy_box(space, dy, layout_of(at.inputs[i].value.extents()), corners[i]);
            return parts;
          }};
}

kernel compile_slice(const kernel_context& at) {
  dims corner(at.output_extents.size());
  corner[at.op.integer("axis")] = at.op.integer("start");
  return {copy_box(at.space, at.space.plain(at.input()), plain_layout(at.output_extents), corner),
          [corner, &at](const array& dy) {
            return input_gradients{zero_padded(at.space, dy, at.input().extents(), corner)};
          }};
}

kernel compile_pad(const kernel_context& at) {
  dims corner(at.output_extents.size());
  std::copy_n(at.op.get<integer_list>("pads").begin(), corner.size() - 1, corner.begin() + 1);
  return {
      zero_padded(at.space, at.input(), at.output_extents, corner),
      [corner, &at](const array& dy) -> input_gradients {
        return {copy_box(at.space, at.space.plain(dy), plain_layout(at.input().extents()), corner)};
      }};
}

value cut(const node_context& at, const value& given, std::size_t axis, std::int64_t start,
          std::int64_t end, std::int64_t step = 1) {
  if (const auto* given_view = std::get_if<view>(&given)) {
    if (step != 1) throw input_error("only slices with a step of 1 can be trained");
    const auto length = given_view->shape[axis];
    if (axis == given_view->batch_axis() && start == 0 &&
        end == given_view->rows() * example_batch(at))
      return given;
    return sliced(at, *given_view, axis, clamped(start, length), clamped(end, length));
  }
  const auto& values = std::get<constant>(given);
  const auto length = values.shape[axis];
  if (step == 0) throw input_error("its step is 0");
  step = std::clamp(step, -length - 1, length + 1);
  const auto least = step < 0 ? -1 : 0;
  end = clamped(end, length, least);
  integer_list indices;
  for (auto index = clamped(start, length, least); step < 0 ? index > end : index < end;
       index += step)
    indices.push_back(index);
  return take(values, axis, indices, {std::ssize(indices)});
}

value translate_slice(const node_context& at) {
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

value translate_split(const node_context& at) {
  const auto axis = axis_in(at.op.integer("axis"), at.shape().size());
  const auto count = std::ssize(at.op.outputs);
  const auto lengths =
      at.integers("split", 1).value_or(integer_list(count, (at.shape()[axis] + count - 1) / count));
  std::vector<value> pieces;
  std::int64_t start = 0;
  for (const auto length : lengths) {
    const auto end = start + std::clamp<std::int64_t>(length, 0, at.shape()[axis]);
    pieces.push_back(cut(at, at.input(0), axis, start, end));
    at.set_output(pieces.size() - 1, pieces.back());
    start = end;
  }
  return pieces.at(0);
}

constant join_constants(const node_context& at, std::size_t axis, const integer_list& shape) {
  std::vector<constant> sources;
  sources.reserve(at.op.inputs.size());
  for (std::size_t slot = 0; slot < at.op.inputs.size(); ++slot)
    sources.push_back(at.constant_at(slot));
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

value translate_concat(const node_context& at) {
  if (at.op.inputs.size() == 1) return at.input(0);
  auto shape = at.shape();
  const auto axis = axis_in(at.op.integer("axis"), shape.size());
  if (!at.is_constant(0)) at.computed().position(axis);
  for (std::size_t slot = 1; slot < at.op.inputs.size(); ++slot) {
    auto other = at.shape(slot);
    const auto length = std::exchange(other.at(axis), shape[axis]);
    if (at.is_constant(slot) != at.is_constant(0))
      throw input_error("it joins a constant to values that depend on the input");
    if (other != shape) throw input_error("its inputs differ in shape");
    shape[axis] += length;
  }
  if (at.is_constant(0)) return join_constants(at, axis, shape);

  view result{0, shape, at.computed().order};
  std::vector<std::size_t> inputs;
  inputs.reserve(at.op.inputs.size());
  for (std::size_t slot = 0; slot < at.op.inputs.size(); ++slot)
    inputs.push_back(at.state.arrange(at.computed(slot), result.order).tensor);
  result.tensor = at.emit("Concat", inputs, {{"axis", result.position(axis)}});
  return result;
}

value translate_pad(const node_context& at) {
  const auto& given = at.computed();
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
  result = apply_unary(at, result, "Pad", {{"pads", pads}});
  const auto& padded = at.state.made.model.dimensions(result.tensor);
  for (const auto axis : std::span(result.order).subspan(1))
    result.shape[axis] = static_cast<std::int64_t>(padded[result.position(axis) - 1]);
  return result;
}

dimension_list concat_shape(const shape_context& at) {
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

dimension_list slice_shape(const shape_context& at) {
  auto result = at.input();
  result.at(at.number("axis") - 1) = at.number("end") - at.number("start");
  return result;
}

dimension_list pad_shape(const shape_context& at) {
  auto result = at.input();
  const auto pads = at.list("pads", 2 * result.size(), 0);
  for (std::size_t side = 0; side < pads.size(); ++side) result[side % result.size()] += pads[side];
  return result;
}

std::string write_slice(graph_writer& out, const operation& op, const name_list& inputs) {
  const auto operand = [&](const char* key) { return out.integers({op.integer(key)}); };
  return out.node(op.type, {inputs[0], operand("start"), operand("end"), operand("axis")});
}

std::string write_pad(graph_writer& out, const operation& op, const name_list& inputs) {
  auto pads = op.get<integer_list>("pads");
  pads.insert(pads.begin() + std::ssize(out.dimensions(op)), 0);
  pads.insert(pads.begin(), 0);
  return out.node(op.type, {inputs[0], out.integers(pads)});
}

}  // namespace

operator_list slice_operators() {
  return {
      {.type = "Concat",
       .translate = translate_concat,
       .shape = concat_shape,
       .compile = compile_concat,
       .takes_constants = true,
       .joins_inputs = true},
      {.type = "Pad",
       .translate = translate_pad,
       .shape = pad_shape,
       .compile = compile_pad,
       .write = write_pad},
      {.type = "Slice",
       .translate = translate_slice,
       .shape = slice_shape,
       .compile = compile_slice,
       .write = write_slice,
       .takes_constants = true},
      {.type = "Split", .translate = translate_split, .takes_constants = true},
  };
}

}  // namespace covey::operators
