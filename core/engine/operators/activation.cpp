#include <cstddef>

#include "core/engine/loops.hpp"
#include "core/engine/operators.hpp"

namespace covey::engine {
namespace {

// Each function maps zero to zero, which keeps a layout's padding intact, and NaN to NaN.

COVEY_VECTORISED void relu(const float* x, float* y, extent part) {
#pragma omp simd
  for (auto i = part.offset; i < part.end(); ++i) y[i] = x[i] < 0 ? 0 : x[i];
}

COVEY_VECTORISED void relu_backward(const float* y, float* gradient, extent part) {
#pragma omp simd
  for (auto i = part.offset; i < part.end(); ++i) gradient[i] *= y[i] > 0 ? 1.0F : 0.0F;
}

/// A minimax rational fit on [-9, 9], beyond which tanh rounds to 1. Its relative error in single
/// precision is below 4e-7.
COVEY_VECTORISED void tanh(const float* x, float* y, extent part) {
#pragma omp simd
  for (auto i = part.offset; i < part.end(); ++i) {
    const float capped = x[i] > 9 ? 9 : x[i];
    const float v = capped < -9 ? -9 : capped;
    const float s = v * v;
    const float above =
        1 + s * (0.1338398F + s * (3.4989961e-3F + s * (2.0661264e-5F + s * 1.3419825e-8F)));
    const float below =
        1 + s * (0.467173F + s * (2.5890207e-2F + s * (3.2910384e-4F + s * 7.8047304e-7F)));
    y[i] = v * above / below;
  }
}

COVEY_VECTORISED void tanh_backward(const float* y, float* gradient, extent part) {
#pragma omp simd
  for (auto i = part.offset; i < part.end(); ++i) gradient[i] *= 1 - y[i] * y[i];
}

using loop = void (*)(const float*, float*, extent);

/// Both derivatives follow from the output alone, so the work is done in place, in any layout.
kernel compile_activation(const site& at, loop forward, loop backward) {
  const auto& in = at.inputs.front();
  kernel result{{in.pinned ? at.space.allocate(in.value.layout) : in.value, in.gradient, true}};
  const auto y = result.output.value.entries();
  result.forward.emplace_back([=, x = in.value.data] {
    share_out(y.size(), [&](extent part) { forward(x, y.data(), part); });
  });
  if (in.wants_gradient())
    result.backward.emplace_back([=, gradient = in.gradient.data] {
      share_out(y.size(), [&](extent part) { backward(y.data(), gradient, part); });
    });
  return result;
}

}  // namespace

kernel compile_relu(const site& at) { return compile_activation(at, relu, relu_backward); }
kernel compile_tanh(const site& at) { return compile_activation(at, tanh, tanh_backward); }

}  // namespace covey::engine
