#include "core/maths/kernels/lanes.hpp"
#include "core/maths/kernels/loops.hpp"

namespace covey::loops {
namespace {

// A dead unit's moments, and under weight decay its weights, shrink until they are denormal, and
// then stick there. These floors leave room for a product with any usual factor to stay normal
// (above 2^-126), and are far too small to show beside Adam's epsilon.
constexpr float least_value = 0x1p-80F;
constexpr float least_to_square = 0x1p-52F;
constexpr float least_square = 0x1p-116F;

/// NaN passes through.
floats zero_below(float least, floats x) {
  return xsimd::select(xsimd::abs(x) < floats(least), floats(0.0F), x);
}

// On ARM, xsimd only estimates these two, and a node would then differ from its peers.
#ifdef __aarch64__
floats quotient(floats a, floats b) { return vdivq_f32(a, b); }
floats root(floats x) { return vsqrtq_f32(x); }
#else
floats quotient(floats a, floats b) { return a / b; }
floats root(floats x) { return xsimd::sqrt(x); }
#endif

floats load(const float* entries) { return floats::load_unaligned(entries); }

}  // namespace

[[gnu::flatten]] void momentum(const sgd_factors& factors, float* parameters,
                               const float* gradients, float* velocity, std::size_t size) {
  const auto step = [f = factors](float* p_at, const float* g_at, float* v_at) {
    const auto p = load(p_at);
    const auto g = load(g_at) + f.weight_decay * p;
    const auto v = zero_below(least_value, f.momentum * load(v_at) + g);
    const auto direction = f.nesterov ? g + f.momentum * v : v;
    v.store_unaligned(v_at);
    zero_below(least_value, p - f.rate * direction).store_unaligned(p_at);
  };
  for_each_group<floats::size>(size, step, parameters, gradients, velocity);
}

[[gnu::flatten]] void adam(const adam_factors& factors, float* parameters, const float* gradients,
                           float* first, float* second, std::size_t size) {
  const auto step = [f = factors](float* p_at, const float* g_at, float* m_at, float* v_at) {
    const auto p = load(p_at);
    const auto g = zero_below(least_to_square, load(g_at) + f.weight_decay * p);
    const auto m = zero_below(least_value, f.beta1 * load(m_at) + f.beta1_complement * g);
    const auto v = zero_below(least_square, f.beta2 * load(v_at) + f.beta2_complement * (g * g));
    const auto change = quotient(f.step_size * m, root(v) * f.root_scale + f.epsilon);
    m.store_unaligned(m_at);
    v.store_unaligned(v_at);
    zero_below(least_value, f.shrink * p - change).store_unaligned(p_at);
  };
  for_each_group<floats::size>(size, step, parameters, gradients, first, second);
}

}  // namespace covey::loops
