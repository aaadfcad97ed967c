#include "core/engine/compute_scope.hpp"

#include <omp.h>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace covey::engine {
namespace {

#ifdef __x86_64__
constexpr unsigned without_denormals = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
unsigned float_mode() { return _mm_getcsr(); }
void set_float_mode(unsigned mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
constexpr unsigned without_denormals = 1U << 24;  // FPCR.FZ
unsigned float_mode() { return __builtin_aarch64_get_fpcr(); }
void set_float_mode(unsigned mode) { __builtin_aarch64_set_fpcr(mode); }
#else
constexpr unsigned without_denormals = 0;
unsigned float_mode() { return 0; }
void set_float_mode(unsigned /*mode*/) {}
#endif

}  // namespace

compute_scope::compute_scope(int threads)
    : outer_threads_(omp_get_max_threads()), outer_mode_(float_mode()) {
  // A team that shrinks under load would change the order of sums.
  omp_set_dynamic(0);
  omp_set_num_threads(threads);
  set_float_mode(outer_mode_ | without_denormals);
}

compute_scope::~compute_scope() {
  set_float_mode(outer_mode_);
  omp_set_num_threads(outer_threads_);
}

}  // namespace covey::engine
