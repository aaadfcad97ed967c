#pragma once

#include <array>
#include <cstddef>
#include <xtensor/xadapt.hpp>
#include <xtensor/xmath.hpp>

namespace covey::loops {

/// A buffer as an xtensor expression. It neither copies nor allocates.
inline auto view(const float* data, std::size_t size) {
  return xt::adapt(static_cast<const float*>(data), size, xt::no_ownership(), std::array{size});
}

/// Evaluates each expression into its target, all in one pass, which the compiler vectorises. The
/// expressions read the old values of the targets. xtensor's own assignment needs a pass for each
/// target, which is slower. A target and an operand are the same buffer or disjoint.
template <class... Expression>
void assign(std::array<float*, sizeof...(Expression)> targets, std::size_t size,
            const Expression&... expressions) {
#ifndef __clang__  // clang-tidy does not know this pragma.
#pragma GCC ivdep
#endif
#pragma GCC unroll 2
  for (std::size_t i = 0; i < size; ++i) {
    const std::array values{expressions.flat(i)...};
    for (std::size_t k = 0; k < values.size(); ++k) targets[k][i] = values[k];
  }
}

}  // namespace covey::loops
