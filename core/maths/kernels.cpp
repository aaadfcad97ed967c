#include "core/maths/kernels.hpp"

extern "C" {
#ifdef __x86_64__
extern const covey::kernel_table covey_kernels_sse2;
extern const covey::kernel_table covey_kernels_avx2;
#else
extern const covey::kernel_table covey_kernels_baseline;
#endif
}

namespace covey {

std::span<const kernel_table* const> usable_kernels() {
#ifdef __x86_64__
  static constexpr std::array tables{&covey_kernels_sse2, &covey_kernels_avx2};
  static const std::size_t usable = [] {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") ? 2 : 1;
  }();
  return {tables.data(), usable};
#else
  static constexpr std::array tables{&covey_kernels_baseline};
  return tables;
#endif
}

}  // namespace covey
