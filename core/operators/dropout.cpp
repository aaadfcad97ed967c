#include <algorithm>
#include <functional>
#include <span>

#include "core/error.hpp"
#include "core/maths/random.hpp"
#include "core/operators/operators.hpp"

namespace covey::operators {
namespace {

/// The values that are kept are scaled up while training, so that evaluation needs no scale.
void draw_mask(std::span<float> mask, float ratio, random_stream random) {
  const float scale = 1 / (1 - ratio);
  for (float& factor : mask) factor = static_cast<float>(random.uniform() >= ratio) * scale;
}

kernel compile_dropout(const kernel_context& at) {
  const auto ratio = at.op.get<float>("ratio");
  if (!(ratio >= 0 && ratio < 1))
    throw input_error("dropout \"{}\" has a ratio of {}, outside [0, 1)", at.op.name, ratio);
  if (ratio == 0 || !at.for_training)
    return {at.input(), [](const array& dy) { return input_gradients{dy}; }};

  // In plain layout the same noise drops the same units on every CPU.
  auto& space = at.space;
  const auto x = space.plain(at.input());
  const auto mask = space.allocate(x.layout);
  space.add(
      [ratio, size = mask.size(), &mode = at.mode, stream = at.op.output](float* factors) {
        if (mode.training) {
          draw_mask({factors, size}, ratio, random_stream(mode.noise, purpose::dropout, stream));
        } else {
          std::fill_n(factors, size, 1.0F);
        }
      },
      mask);
  return {space.map(std::multiplies{}, x, mask), [=, &space](const array& dy) -> input_gradients {
            return {space.map(std::multiplies{}, space.plain(dy), mask)};
          }};
}

/// The ratio applies even if the node is marked as not training.
value translate_dropout(const node_context& at) {
  const float ratio = at.real("ratio", 1, 0.5F);
  return ratio == 0 ? at.computed() : apply_unary(at, at.computed(), "Dropout", {{"ratio", ratio}});
}

}  // namespace

operator_list dropout_operators() {
  return {
      {.type = "Dropout",
       .translate = translate_dropout,
       .compile = compile_dropout,
       .write = [](graph_writer&, const operation&, const name_list& inputs) { return inputs[0]; },
       .any_length = true},
  };
}

}  // namespace covey::operators
