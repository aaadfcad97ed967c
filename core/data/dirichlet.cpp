#include "core/data/dirichlet.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace covey {
namespace {

double log_uniform(random_stream& random) { return std::log(1 - random.uniform()); }

/// Box and Muller's transform.
double draw_normal(random_stream& random) {
  const double radius = std::sqrt(-2 * log_uniform(random));
  return radius * std::cos(2 * std::numbers::pi * random.uniform());
}

/// The logarithm of a Gamma(alpha) variate, which itself underflows for a small alpha. Marsaglia
/// and Tsang's method gives Gamma(alpha + 1), and a factor of U^(1 / alpha) makes it Gamma(alpha).
double draw_log_gamma(random_stream& random, double alpha) {
  const double d = alpha + 2.0 / 3;
  for (;;) {
    const double x = draw_normal(random);
    const double root = 1 + x / (3 * std::sqrt(d));
    if (root <= 0) continue;
    const double v = root * root * root;
    if (log_uniform(random) <= x * x / 2 + d * (1 - v + std::log(v))) {
      return std::max(std::log(d) + std::log(v) + log_uniform(random) / alpha,
                      std::numeric_limits<double>::lowest());
    }
  }
}

}  // namespace

std::vector<double> draw_dirichlet(random_stream& random, double alpha, std::size_t count) {
  std::vector<double> shares(count);
  for (auto& share : shares) share = draw_log_gamma(random, alpha);
  const double largest = *std::max_element(shares.begin(), shares.end());
  double total = 0;
  for (auto& share : shares) {
    share = std::exp(share - largest);
    total += share;
  }
  for (auto& share : shares) share /= total;
  return shares;
}

}  // namespace covey
