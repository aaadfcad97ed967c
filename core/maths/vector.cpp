#include "core/maths/vector.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "core/maths/kernels.hpp"

namespace covey {
namespace {

std::size_t common_size(std::span<const float> a, std::span<const float> b) {
  if (a.size() == b.size()) return a.size();
  throw std::invalid_argument(fmt::format("vectors differ in size: {} and {}", a.size(), b.size()));
}

}  // namespace

void subtract(std::span<const float> a, std::span<const float> b, std::span<float> out) {
  common_size(a, b);
  kernels().subtract(a.data(), b.data(), out.data(), common_size(a, out));
}

void add_scaled(std::span<float> y, float a, std::span<const float> x) {
  kernels().add_scaled(y.data(), a, x.data(), common_size(y, x));
}

double norm_squared(std::span<const float> x) { return kernels().norm_squared(x.data(), x.size()); }

bool all_finite(std::span<const float> x) { return kernels().all_finite(x.data(), x.size()); }

std::string_view instruction_set() { return kernels().name; }

}  // namespace covey
