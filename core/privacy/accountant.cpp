#include "core/privacy/accountant.hpp"

#include <cmath>
#include <numbers>

namespace covey {
namespace {

/// The logarithm of the chance that a unit normal variable exceeds x.
double log_tail(double x) {
  if (x < 30) return std::log(std::erfc(x / std::numbers::sqrt2) / 2);
  return -x * x / 2 - std::log(x * std::sqrt(2 * std::numbers::pi)) + std::log1p(-1 / (x * x));
}

/// Balle and Wang (2018), theorem 8.
double delta_of(double spending, double epsilon) {
  const auto mu = std::sqrt(spending);
  return std::exp(log_tail(epsilon / mu - mu / 2)) -
         std::exp(epsilon + log_tail(epsilon / mu + mu / 2));
}

/// Where a test that fails at zero begins to hold.
double threshold_of(const auto& holds) {
  double low = 0;
  double high = 1;
  while (std::isfinite(high) && !holds(high)) high *= 2;
  for (int halvings = 0; halvings < 100; ++halvings) {
    const auto middle = (low + high) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace

double epsilon_of(double spending, double delta) {
  if (std::isinf(spending)) return spending;
  if (spending == 0 || delta_of(spending, 0) <= delta) return 0;
  return threshold_of([&](double epsilon) { return delta_of(spending, epsilon) <= delta; });
}

double budget_for(double epsilon, double delta) {
  if (epsilon == 0) return HUGE_VAL;
  // A hair less, so that a run which spends it all reports no more than it was given.
  return (1 - 1e-8) *
         threshold_of([&](double spending) { return delta_of(spending, epsilon) > delta; });
}

}  // namespace covey
