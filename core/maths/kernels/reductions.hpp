#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/maths/kernels.hpp"
#include "core/maths/kernels/expression.hpp"

namespace covey::loops {

/// The sum of each expression, all in one pass. Entry i goes to partial sum i % 16 at any vector
/// width, which fixes the order of the additions. `xt::sum` adds in another order, and is not
/// vectorised.
template <class... Expression>
auto sums(std::size_t size, const Expression&... expressions) {
  constexpr std::size_t lanes = 16;
  std::array<std::array<double, lanes>, sizeof...(Expression)> partial{};
  const auto add = [&](std::size_t begin, std::size_t count) {
#pragma GCC unroll 1
    for (std::size_t i = 0; i < count; ++i) {
      const std::array terms{expressions.flat(begin + i)...};
      for (std::size_t k = 0; k < terms.size(); ++k) partial[k][i] += terms[k];
    }
  };
  const auto groups = size / lanes;
  for (std::size_t group = 0; group < groups; ++group) add(group * lanes, lanes);
  add(groups * lanes, size % lanes);
  std::array<double, sizeof...(Expression)> totals{};
  for (std::size_t k = 0; k < totals.size(); ++k) {
    totals[k] = std::accumulate(partial[k].begin(), partial[k].end(), 0.0);
  }
  return totals;
}

[[gnu::flatten]] inline double norm_squared(const float* x, std::size_t size) {
  const auto u = xt::cast<double>(view(x, size));
  return sums(size, u * u)[0];
}

[[gnu::flatten]] inline drift_sums measure_drift(const float* a, const float* b,
                                                 const float* direction, std::size_t size) {
  const auto u = xt::cast<double>(view(a, size) - view(b, size));
  const auto [squares, products] = sums(size, u * u, u * view(direction, size));
  return {squares, products};
}

/// A plain loop, since `xt::all` is not vectorised.
inline bool all_finite(const float* x, std::size_t size) {
  std::int32_t finite = -1;
  for (std::size_t i = 0; i < size; ++i) {
    finite &= std::abs(x[i]) <= std::numeric_limits<float>::max() ? -1 : 0;
  }
  return finite != 0;
}

}  // namespace covey::loops
