#include <span>
#include <utility>

#include "core/engine/operators.hpp"
#include "core/error.hpp"
#include "core/maths/random.hpp"

namespace covey::engine {
namespace {

/// Survivors are scaled up while training, so that evaluation needs no scale.
void draw_mask(std::span<float> mask, float ratio, random_stream random) {
  const float scale = 1 / (1 - ratio);
  for (float& factor : mask) factor = static_cast<float>(random.uniform() >= ratio) * scale;
}

void multiply(const float* from, std::span<const float> mask, float* to) {
#pragma omp simd
  for (std::size_t i = 0; i < mask.size(); ++i) to[i] = from[i] * mask[i];
}

}  // namespace

kernel compile_dropout(const site& at) {
  const auto ratio = at.op.get<float>("ratio");
  if (!(ratio >= 0 && ratio < 1))
    throw input_error("dropout \"{}\" has a ratio of {}, outside [0, 1)", at.op.name, ratio);

  // In plain layout the same noise drops the same units on every CPU.
  auto plain = relayout(at, float_layout(at.output_extents, tag::nchw));
  const auto in = plain.output;
  const auto out = allocate_output(at, in.value.layout);
  const auto mask = at.space.allocate(in.value.layout).entries();

  kernel result{out};
  result.forward.emplace_back([=, &mode = at.mode, stream = at.op.output] {
    draw_mask(mask, mode.training ? ratio : 0, random_stream(mode.noise, purpose::dropout, stream));
    multiply(in.value.data, mask, out.value.data);
  });
  if (in.wants_gradient())
    result.backward.emplace_back([=] { multiply(out.gradient.data, mask, in.gradient.data); });
  return then(std::move(plain), std::move(result));
}

}  // namespace covey::engine
