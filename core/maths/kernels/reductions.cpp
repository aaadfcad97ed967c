#include <numeric>

#include "core/maths/kernels/lanes.hpp"
#include "core/maths/kernels/loops.hpp"

namespace covey::loops {
namespace {

// Entry i goes to partial sum i % 16 at any vector width, which fixes the order of the additions.
// xsimd 8 cannot widen floats in a register, so the compiler vectorises these lanes.
constexpr std::size_t lanes = 16;
using partial_sums = std::array<double, lanes>;

double total(const partial_sums& sums) { return std::accumulate(sums.begin(), sums.end(), 0.0); }

}  // namespace

[[gnu::flatten]] double norm_squared(const float* x, std::size_t size) {
  partial_sums squares{};
  const auto add = [&](const float* x_at) {
#pragma GCC unroll 1
    for (std::size_t i = 0; i < lanes; ++i) squares[i] += double{x_at[i]} * x_at[i];
  };
  for_each_group<lanes>(size, add, x);
  return total(squares);
}

[[gnu::flatten]] drift_sums measure_drift(const float* a, const float* b, const float* direction,
                                          std::size_t size) {
  partial_sums squares{};
  partial_sums products{};
  const auto add = [&](const float* a_at, const float* b_at, const float* direction_at) {
#pragma GCC unroll 1
    for (std::size_t i = 0; i < lanes; ++i) {
      const double u = a_at[i] - b_at[i];
      squares[i] += u * u;
      products[i] += u * direction_at[i];
    }
  };
  for_each_group<lanes>(size, add, a, b, direction);
  return {total(squares), total(products)};
}

[[gnu::flatten]] bool all_finite(const float* x, std::size_t size) {
  const floats largest(std::numeric_limits<float>::max());
  floats::batch_bool_type finite(true);
  const auto check = [&](const float* x_at) {
    finite = finite & (xsimd::abs(floats::load_unaligned(x_at)) <= largest);
  };
  for_each_group<floats::size>(size, check, x);
  return xsimd::all(finite);
}

}  // namespace covey::loops
