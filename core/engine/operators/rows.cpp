// Operators that normalise along the last axis.

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "core/engine/matrix.hpp"
#include "core/engine/operators.hpp"

namespace covey::engine {
namespace {

float sum_of(std::size_t count, auto term) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += term(i);
  return sum;
}

void assign(float* row, std::size_t count, auto value) {
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) row[i] = value(i);
}

/// Rows with a mean of 0 and a variance of 1, and the factor by which each was scaled.
struct standardised {
  array rows, factors;
  std::size_t count, width;
};

standardised standardise(workspace& space, const array& input, float epsilon) {
  const std::size_t width = input.extents().back(), count = input.size() / width;
  const standardised result{space.allocate_over(input), space.allocate(count), count, width};
  const auto loop = [=](extent part, const float* inputs, float* outputs, float* factors) {
    const auto length = static_cast<float>(width);
    for (auto row = part.offset; row < part.end(); ++row) {
      const float* x = inputs + row * width;
      const float mean = sum_of(width, [=](auto i) { return x[i]; }) / length;
      const float squares = sum_of(width, [=](auto i) { return (x[i] - mean) * (x[i] - mean); });
      const float factor = factors[row] = 1 / std::sqrt(squares / length + epsilon);
      assign(outputs + row * width, width, [=](auto i) { return (x[i] - mean) * factor; });
    }
  };
  space.add_loop(count, loop, input, result.rows, result.factors);
  return result;
}

void add_parameter_gradients(const site& at, const standardised& normal, const array& gradient) {
  at.space.add(
      [count = normal.count, width = normal.width](const float* z, float* dy, float* dscale,
                                                   float* dbias) {
        std::fill_n(dscale, width, 0.0F);
        for (std::size_t start = 0; start < count * width; start += width)
          assign(dscale, width, [=](auto i) { return dscale[i] + dy[start + i] * z[start + i]; });
        if (dbias != nullptr) sum_rows({dy, count, width}, dbias);
      },
      normal.rows, gradient, at.gradient(0), at.gradient(1));
}

array add_input_gradient(const site& at, const standardised& normal, const array& gradient) {
  const auto result = at.space.allocate_over(gradient);
  const auto loop = [width = normal.width](extent part, const float* rows, const float* factors,
                                           const float* scale, const float* slopes, float* dx) {
    const auto length = static_cast<float>(width);
    for (auto row = part.offset; row < part.end(); ++row) {
      const float* z = rows + row * width;
      const auto dz = [=, dy = slopes + row * width](auto i) { return dy[i] * scale[i]; };
      const float offset = sum_of(width, dz) / length;
      const float slope = sum_of(width, [=](auto i) { return dz(i) * z[i]; }) / length;
      assign(dx + row * width, width, [=, factor = factors[row]](auto i) {
        return (dz(i) - offset - z[i] * slope) * factor;
      });
    }
  };
  at.space.add_loop(normal.count, loop, normal.rows, normal.factors, at.parameter(0), gradient,
                    result);
  return result;
}

}  // namespace

kernel compile_layer_normalisation(const site& at) {
  auto& space = at.space;
  const auto normal = standardise(space, space.plain(at.input()), at.op.get<float>("epsilon"));
  const auto output = space.allocate_over(normal.rows);
  const auto loop = [width = normal.width](extent part, const float* z, const float* scale,
                                           const float* bias, float* y) {
    for (auto start = part.offset * width; start < part.end() * width; start += width) {
      float* row = y + start;
      assign(row, width, [=](auto i) { return z[start + i] * scale[i]; });
      if (bias != nullptr) assign(row, width, [=](auto i) { return row[i] + bias[i]; });
    }
  };
  space.add_loop(normal.count, loop, normal.rows, at.parameter(0), at.parameter(1), output);
  return {output, [normal, &at](const array& gradient) -> input_gradients {
            const auto dy = at.space.plain(gradient);
            if (at.trains_parameters()) add_parameter_gradients(at, normal, dy);
            if (!at.wants_input_gradient()) return {};
            return {add_input_gradient(at, normal, dy)};
          }};
}

kernel compile_softmax(const site& at) {
  auto& space = at.space;
  const auto input = space.plain(at.input());
  const auto output = space.allocate_over(input);
  const std::size_t width = at.output_extents.back(), count = input.size() / width;
  const auto forward = [width](extent part, const float* inputs, float* outputs) {
    for (auto start = part.offset * width; start < part.end() * width; start += width) {
      const float* x = inputs + start;
      float* y = outputs + start;
      assign(y, width,
             [x, top = *std::max_element(x, x + width)](auto i) { return std::exp(x[i] - top); });
      const float sum = sum_of(width, [=](auto i) { return y[i]; });
      assign(y, width, [=](auto i) { return y[i] / sum; });
    }
  };
  const auto backward = [width](extent part, const float* outputs, const float* slopes, float* dx) {
    for (auto start = part.offset * width; start < part.end() * width; start += width) {
      const float *y = outputs + start, *dy = slopes + start;
      const float mean = sum_of(width, [=](auto i) { return dy[i] * y[i]; });
      assign(dx + start, width, [=](auto i) { return (dy[i] - mean) * y[i]; });
    }
  };
  space.add_loop(count, forward, input, output);
  return {output, [=, &space](const array& gradient) -> input_gradients {
            const auto dy = space.plain(gradient);
            const auto dx = space.allocate_over(dy);
            space.add_loop(count, backward, output, dy, dx);
            return {dx};
          }};
}

}  // namespace covey::engine
