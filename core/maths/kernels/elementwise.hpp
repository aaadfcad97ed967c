#pragma once

#include "core/maths/kernels/expression.hpp"

namespace covey::loops {

[[gnu::flatten]] inline void subtract(const float* a, const float* b, float* out,
                                      std::size_t size) {
  assign({out}, size, view(a, size) - view(b, size));
}

[[gnu::flatten]] inline void add_scaled(float* y, float a, const float* x, std::size_t size) {
  assign({y}, size, view(y, size) + a * view(x, size));
}

[[gnu::flatten]] inline void scale(const float* x, double factor, float* out, std::size_t size) {
  assign({out}, size, xt::cast<float>(view(x, size) * factor));
}

}  // namespace covey::loops
