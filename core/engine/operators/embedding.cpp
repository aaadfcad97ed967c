#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/engine/operators.hpp"
#include "core/error.hpp"

namespace covey::engine {

kernel compile_embedding(const site& at) {
  if (at.wants_input_gradient())
    throw input_error("embedding \"{}\" takes its tokens from a trained layer", at.op.name);
  auto& space = at.space;
  const auto input = space.plain(at.input());
  const auto output = space.allocate(plain_layout(at.output_extents));
  const std::size_t count = input.size(), width = at.output_extents.back();
  const auto row_of = [width, rows = at.parameter(0).extents().front()](float token) {
    if (!(token >= 0 && token < static_cast<float>(rows) && token == std::floor(token)))
      throw std::invalid_argument(
          fmt::format("a sample has token {}, but the model has {} tokens", token, rows));
    return static_cast<std::size_t>(token) * width;
  };

  space.add(
      [=](const float* tokens, const float* table, float* y) {
        for (std::size_t i = 0; i < count; ++i)
          std::copy_n(table + row_of(tokens[i]), width, y + i * width);
      },
      input, at.parameter(0), output);
  const auto backward = [=](const float* tokens, const float* dy, float* table) {
    for (std::size_t i = 0; i < count; ++i, dy += width) {
      float* row = table + row_of(tokens[i]);
#pragma omp simd
      for (std::size_t j = 0; j < width; ++j) row[j] += dy[j];
    }
  };
  return {output, [=, &at, &space](const array& gradient) {
            const auto sums = at.gradient(0);
            space.fill_with_zeros(sums);
            space.add(backward, input, space.plain(gradient), sums);
            return input_gradients{};
          }};
}

}  // namespace covey::engine
