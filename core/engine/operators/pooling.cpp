#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/engine/loops.hpp"
#include "core/engine/operators.hpp"
#include "core/error.hpp"

namespace covey::engine {
namespace {

/// Values that the loops take at once. Every blocked layout has a multiple of it in a pixel.
constexpr std::size_t lanes = 8;

/// An input in a blocked layout: a stack of planes, each with `depth` channels or samples in every
/// pixel.
struct planes {
  std::size_t count, height, width, depth;

  std::size_t row() const { return width * depth; }
  std::size_t size() const { return height * row(); }
};

/// Calls `visit(top, bottom, left_to_right, out)` for each lane of each 2x2 window, with the
/// positions of the window's left corners, the distance to its right ones, and its output.
template <class Visit>
[[gnu::always_inline]] inline void for_each_window(planes in, extent part, const Visit& visit) {
  auto out = part.offset * (in.height / 2) * (in.width / 2) * in.depth;
  for (auto plane = part.offset; plane < part.end(); ++plane)
    for (std::size_t y = 0; y + 1 < in.height; y += 2)
      for (std::size_t x = 0; x + 1 < in.width; x += 2)
        for (std::size_t block = 0; block < in.depth; block += lanes, out += lanes) {
          const auto top = plane * in.size() + y * in.row() + x * in.depth + block;
#pragma omp simd
          for (std::size_t lane = 0; lane < lanes; ++lane)
            visit(top + lane, top + in.row() + lane, in.depth, out + lane);
        }
}

/// Notes in `winner` which corner, from 0 to 3, held the first maximum.
COVEY_VECTORISED void max_pool(planes in, extent part, const float* x, float* y, float* winner) {
  for_each_window(in, part, [=](auto top, auto bottom, auto right, auto out) {
    const float a = x[top], b = x[top + right], c = x[bottom], d = x[bottom + right];
    const float upper = b > a ? b : a, upper_corner = b > a ? 1 : 0;
    const float lower = d > c ? d : c, lower_corner = d > c ? 3 : 2;
    y[out] = lower > upper ? lower : upper;
    winner[out] = lower > upper ? lower_corner : upper_corner;
  });
}

COVEY_VECTORISED void max_pool_backward(planes in, extent part, const float* dy, float* dx,
                                        const float* winner) {
  for_each_window(in, part, [=](auto top, auto bottom, auto right, auto out) {
    const float corner = winner[out], gradient = dy[out];
    dx[top] = corner == 0 ? gradient : 0;
    dx[top + right] = corner == 1 ? gradient : 0;
    dx[bottom] = corner == 2 ? gradient : 0;
    dx[bottom + right] = corner == 3 ? gradient : 0;
  });
}

COVEY_VECTORISED void average_pool(planes in, extent part, const float* x, float* y) {
  for_each_window(in, part, [=](auto top, auto bottom, auto right, auto out) {
    y[out] = (x[top] + x[top + right] + x[bottom] + x[bottom + right]) / 4;
  });
}

COVEY_VECTORISED void average_pool_backward(planes in, extent part, const float* dy, float* dx) {
  for_each_window(in, part, [=](auto top, auto bottom, auto right, auto out) {
    dx[top] = dx[top + right] = dx[bottom] = dx[bottom + right] = dy[out] / 4;
  });
}

/// The input's own layout where the loops can work in it.
tag blocked_order(const site& at) {
  const auto& given = at.inputs.front().value.layout;
  for (const auto order : {tag::Abcd8a, tag::nChw16c})
    if (given == float_layout(given.dims(), order)) return order;
  return tag::nChw8c;
}

/// `forward` and `backward` take the planes, a part of them, what to read and what to write.
template <class Forward, class Backward>
kernel compile_pool(const site& at, Forward forward, Backward backward) {
  const integer_list two{2, 2};
  if (at.op.get<integer_list>("kernel_shape") != two || at.op.get<integer_list>("strides") != two)
    throw input_error("pooling \"{}\" must have a 2x2 window and a stride of 2", at.op.name);

  const auto extents = at.inputs.front().value.layout.dims();
  const auto order = blocked_order(at);
  auto blocked = relayout(at, float_layout(extents, order));
  const auto in = blocked.output;
  const auto out = allocate_output(at, float_layout(at.output_extents, order));

  planes shape{0, static_cast<std::size_t>(extents[2]), static_cast<std::size_t>(extents[3]),
               order == tag::nChw16c ? 2 * lanes : lanes};
  shape.count = in.value.entries().size() / shape.size();

  kernel result{out};
  result.forward.emplace_back([=] {
    share_out(shape.count,
              [&](extent part) { forward(shape, part, in.value.data, out.value.data); });
  });
  if (in.wants_gradient())
    result.backward.emplace_back([=] {
      // An odd last row or column is in no window.
      if (shape.height % 2 + shape.width % 2 > 0) std::ranges::fill(in.gradient.entries(), 0.0F);
      share_out(shape.count,
                [&](extent part) { backward(shape, part, out.gradient.data, in.gradient.data); });
    });
  return then(std::move(blocked), std::move(result));
}

}  // namespace

kernel compile_max_pool(const site& at) {
  float* winner = at.space.allocate(float_layout(at.output_extents, blocked_order(at))).data;
  return compile_pool(
      at, [winner](auto... arguments) { max_pool(arguments..., winner); },
      [winner](auto... arguments) { max_pool_backward(arguments..., winner); });
}

kernel compile_average_pool(const site& at) {
  return compile_pool(at, average_pool, average_pool_backward);
}

}  // namespace covey::engine
