#pragma once

#include <xsimd/xsimd.hpp>

#include "core/maths/kernels.hpp"

namespace covey::loops {

inline void add_signed(float* y, const float* x, const sign_words& signs) {
  using floats = xsimd::batch<float>;
  using words = xsimd::batch<std::uint32_t>;
  constexpr std::size_t stride = std::tuple_size_v<sign_words>;
  static_assert(stride % words::size == 0);

  const floats sign_bit(-0.0F);
  for (std::size_t lane = 0; lane < stride; lane += words::size) {
    auto bits = words::load_unaligned(signs.data() + lane);
    for (std::size_t i = lane; i < signed_run; i += stride) {
      const auto term =
          floats::load_unaligned(x + i) ^ (xsimd::bitwise_cast<floats>(bits) & sign_bit);
      (floats::load_unaligned(y + i) + term).store_unaligned(y + i);
      bits += bits;
    }
  }
}

}  // namespace covey::loops
