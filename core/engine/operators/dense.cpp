#include <algorithm>

#include "core/engine/matrix.hpp"
#include "core/engine/operators.hpp"

namespace covey::engine {

/// The products read and write the flat buffers where they lie, so weights are never copied.
kernel compile_dense(const site& at) {
  auto& space = at.space;
  const auto input = space.plain(at.input());
  const auto output = space.allocate(plain_layout(at.output_extents));
  const std::size_t in = input.extents().back(), out = at.output_extents.back();
  const auto rows = input.size() / in;
  const bool flipped = at.op.get<std::int64_t>("transB") != 0;
  const auto weights = [=](float* data) { return matrix{data, in, out, flipped}; };

  space.add(
      [=](float* x, float* w, const float* b, float* y) {
        for (std::size_t row = 0; b != nullptr && row < rows; ++row)
          std::copy_n(b, out, y + row * out);
        multiply({x, rows, in}, weights(w), {y, rows, out}, b == nullptr ? 0 : 1);
      },
      input, at.parameter(0), at.parameter(1), output);

  const auto backward = [=, &at, &space](const array& gradient) -> input_gradients {
    const auto slopes = space.plain(gradient);
    if (at.trains_parameters())
      space.add(
          [=](float* x, float* dy, float* dw, float* db) {
            multiply(transposed({x, rows, in}), {dy, rows, out}, weights(dw));
            if (db != nullptr) sum_rows({dy, rows, out}, db);
          },
          input, slopes, at.gradient(0), at.gradient(1));
    if (!at.wants_input_gradient()) return {};
    const auto result = space.allocate(input.layout);
    space.add(
        [=](float* dy, float* w, float* dx) {
          multiply({dy, rows, out}, transposed(weights(w)), {dx, rows, in});
        },
        slopes, at.parameter(0), result);
    return {result};
  };
  return {output, backward};
}

}  // namespace covey::engine
