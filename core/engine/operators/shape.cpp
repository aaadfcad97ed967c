// Operators that move values without changing them.

#include <algorithm>
#include <vector>

#include "core/engine/operators.hpp"

namespace covey::engine {
namespace {

/// The box of these extents that starts at `corner`. It is fit only to be copied from or to.
array box(const array& whole, const dims& extents, const dims& corner) {
  return whole.seen_as(whole.layout.submemory_desc(extents, corner));
}

array cut_out(workspace& space, const array& whole, const memory_layout& part, const dims& corner) {
  const auto result = space.allocate(part);
  space.copy(box(whole, part.dims(), corner), result);
  return result;
}

array among_zeros(workspace& space, const array& part, const dims& extents, const dims& corner) {
  const auto source = space.plain(part);
  const auto result = space.allocate(plain_layout(extents));
  space.fill_with_zeros(result);
  space.copy(source, box(result, part.extents(), corner));
  return result;
}

/// The block of channels in which parts can be joined without padding between them, or 0.
std::size_t common_block(const site& at) {
  std::size_t block = 0;
  for (const auto& part : at.inputs) block = std::max(block, channel_block(part.value.layout));
  const auto fills_blocks = [&](const variable& part) {
    return part.value.extents()[1] % block == 0;
  };
  return block != 0 && std::ranges::all_of(at.inputs, fills_blocks) ? block : 0;
}

}  // namespace

kernel compile_reshape(const site& at) {
  return {at.space.reshape(at.input(), at.output_extents), [&at](const array& dy) {
            return input_gradients{at.space.reshape(dy, at.input().extents())};
          }};
}

/// Only the layout's description changes. Values move when a reader asks for another layout.
kernel compile_transpose(const site& at) {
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

kernel compile_concat(const site& at) {
  auto& space = at.space;
  const auto axis = at.op.get<std::int64_t>("axis");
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
                parts[i] = cut_out(space, dy, layout_of(at.inputs[i].value.extents()), corners[i]);
            return parts;
          }};
}

kernel compile_slice(const site& at) {
  dims corner(at.output_extents.size());
  corner[at.op.get<std::int64_t>("axis")] = at.op.get<std::int64_t>("start");
  return {cut_out(at.space, at.space.plain(at.input()), plain_layout(at.output_extents), corner),
          [corner, &at](const array& dy) {
            return input_gradients{among_zeros(at.space, dy, at.input().extents(), corner)};
          }};
}

kernel compile_pad(const site& at) {
  dims corner(at.output_extents.size());
  std::copy_n(at.op.get<integer_list>("pads").begin(), corner.size() - 1, corner.begin() + 1);
  return {
      among_zeros(at.space, at.input(), at.output_extents, corner),
      [corner, &at](const array& dy) -> input_gradients {
        return {cut_out(at.space, at.space.plain(dy), plain_layout(at.input().extents()), corner)};
      }};
}

}  // namespace covey::engine
