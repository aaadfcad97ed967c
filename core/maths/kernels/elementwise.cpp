#include <xtensor/xadapt.hpp>
#include <xtensor/xnoalias.hpp>

#include "core/maths/kernels/loops.hpp"

namespace covey::loops {
namespace {

template <class T>
auto view(T* data, std::size_t size) {
  return xt::adapt(static_cast<T*>(data), size, xt::no_ownership(), std::array{size});
}

/// Without `noalias`, xtensor would evaluate into a temporary on the heap.
template <class Expression>
void assign(float* out, std::size_t size, const Expression& expression) {
  auto target = view(out, size);
  xt::noalias(target) = expression;
}

}  // namespace

void subtract(const float* a, const float* b, float* out, std::size_t size) {
  assign(out, size, view(a, size) - view(b, size));
}

void add_scaled(float* y, float a, const float* x, std::size_t size) {
  assign(y, size, view(y, size) + a * view(x, size));
}

void sgd(const sgd_factors& factors, float* parameters, const float* gradients, std::size_t size) {
  const auto p = view(parameters, size);
  const auto g = view(gradients, size);
  assign(parameters, size, p - float{factors.rate} * (g + float{factors.weight_decay} * p));
}

}  // namespace covey::loops
