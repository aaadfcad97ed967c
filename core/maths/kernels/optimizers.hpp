#pragma once

#include <bit>

#include "core/maths/kernels.hpp"
#include "core/maths/kernels/expression.hpp"

namespace covey::loops {

// A dead unit's moments, and under weight decay its weights, shrink until they are denormal, and
// then stay denormal. Values below these limits become zero. The limits keep a product with any
// usual factor normal (above 2^-126), and are far too small to matter beside Adam's epsilon.
inline constexpr float least_value = 0x1p-80F;
inline constexpr float least_to_square = 0x1p-52F;
inline constexpr float least_square = 0x1p-116F;

/// NaN passes through. With `xt::where`, which names x twice, Adam is too large an expression for
/// the compiler to vectorise. The mask stops the compiler from multiplying first and zeroing
/// afterwards, which would bring the denormals back.
template <class Expression>
auto zero_below(float least, Expression&& x) {
  return xt::make_lambda_xfunction(
      [least](float entry) {
        const std::int32_t mask = std::abs(entry) < least ? -1 : 0;
        return std::bit_cast<float>(std::bit_cast<std::int32_t>(entry) & ~mask);
      },
      std::forward<Expression>(x));
}

[[gnu::flatten]] inline void sgd(sgd_factors f, float* parameters, const float* gradients,
                                 std::size_t size) {
  const auto p = view(parameters, size);
  assign({parameters}, size, p - f.rate * (view(gradients, size) + f.weight_decay * p));
}

[[gnu::flatten]] inline void momentum(sgd_factors f, float* parameters, const float* gradients,
                                      float* velocity, std::size_t size) {
  const auto p = view(parameters, size);
  const auto g = view(gradients, size) + f.weight_decay * p;
  const auto v = zero_below(least_value, f.momentum * view(velocity, size) + g);
  const auto step = [&](const auto& direction) {
    assign({velocity, parameters}, size, v, zero_below(least_value, p - f.rate * direction));
  };
  f.nesterov ? step(g + f.momentum * v) : step(v);
}

[[gnu::flatten]] inline void adam(adam_factors f, float* parameters, const float* gradients,
                                  float* first, float* second, std::size_t size) {
  const auto p = view(parameters, size);
  const auto g = zero_below(least_to_square, view(gradients, size) + f.weight_decay * p);
  const auto m = zero_below(least_value, f.beta1 * view(first, size) + f.beta1_complement * g);
  const auto v =
      zero_below(least_square, f.beta2 * view(second, size) + f.beta2_complement * (g * g));
  const auto change = f.step_size * m / (xt::sqrt(v) * f.root_scale + f.epsilon);
  assign({first, second, parameters}, size, m, v, zero_below(least_value, f.shrink * p - change));
}

}  // namespace covey::loops
