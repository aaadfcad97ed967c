#pragma once

#include <omp.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <cstddef>

#include "core/layout.hpp"

/// Compiles a function, with all that it calls, for a CPU on which `has_wide_vectors` holds.
#ifdef __x86_64__
#define COVEY_WIDE_VECTORS [[gnu::target("avx2,fma"), gnu::flatten]]
/// The same for one on which `has_avx512` holds.
#define COVEY_AVX512 [[gnu::target("avx512f,avx512dq,avx512vl,fma"), gnu::flatten]]
#else
#define COVEY_WIDE_VECTORS [[gnu::flatten]]
#define COVEY_AVX512 [[gnu::flatten]]
#endif

namespace covey::engine {

/// Whether the CPU has these instructions and oneDNN may use them.
inline bool may_use(dnnl::cpu_isa instructions) {
  static const auto usable = static_cast<unsigned>(dnnl::get_effective_cpu_isa());
  const auto wanted = static_cast<unsigned>(instructions);
  return (usable & wanted) == wanted;
}

inline bool has_wide_vectors() { return may_use(dnnl::cpu_isa::avx2); }
inline bool has_avx512() { return may_use(dnnl::cpu_isa::avx512_core); }
inline bool has_bf16_products() { return may_use(dnnl::cpu_isa::avx512_core_bf16); }

constexpr std::size_t lane_count = 8;
using lanes [[gnu::vector_size(lane_count * sizeof(float))]] = float;
/// Only for code under `COVEY_AVX512`.
using double_lanes [[gnu::vector_size(2 * sizeof(lanes))]] = float;

template <class Vector>
constexpr bool is_double = sizeof(Vector) == sizeof(double_lanes);

/// `data` must be aligned, as every array of a workspace is; a parameter is not.
template <class Vector = lanes>
Vector* as_lanes(float* data) {
  return reinterpret_cast<Vector*>(data);
}

/// Of `lanes`, the whole.
lanes lower_half(const auto& x) { return __builtin_shufflevector(x, x, 0, 1, 2, 3, 4, 5, 6, 7); }
lanes upper_half(const auto& x) {
  return __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15);
}

/// `function` of `lanes`, for either type of vector. GCC would compare `double_lanes` one entry at
/// a time in any function that does not name AVX-512 itself, even once it is inlined.
template <class Vector>
Vector by_halves(auto function, const Vector& first, const auto&... others) {
  if constexpr (is_double<Vector>) {
    return __builtin_shufflevector(function(lower_half(first), lower_half(others)...),
                                   function(upper_half(first), upper_half(others)...), 0, 1, 2, 3,
                                   4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  } else {
    return function(first, others...);
  }
}

/// Cuts [0, count) into one extent for each thread of the `compute_scope`, and runs `work` on each.
template <class Work>
void parallel_for(std::size_t count, const Work& work) {
  if (omp_get_max_threads() == 1) return work(extent{0, count});
#pragma omp parallel
  {
    const auto edge = [&](std::size_t thread) { return count * thread / omp_get_num_threads(); };
    const auto first = edge(omp_get_thread_num());
    work(extent{first, edge(omp_get_thread_num() + 1) - first});
  }
}

template <class Work, class... Arguments>
COVEY_WIDE_VECTORS void call_wide(const Work& work, Arguments... arguments) {
  work(arguments...);
}

template <class Work, class... Arguments>
COVEY_AVX512 void call_avx512(const Work& work, Arguments... arguments) {
  work(arguments...);
}

/// Runs `work(part, arguments...)` on all threads, in the instructions that suit `Vector`: for
/// `lanes`, AVX2 if the CPU has it.
template <class Vector = lanes, class Work, class... Arguments>
void run_loop(std::size_t count, const Work& work, Arguments... arguments) {
  parallel_for(count, [&](extent part) {
    if constexpr (is_double<Vector>) {
      call_avx512(work, part, arguments...);
    } else if (has_wide_vectors()) {
      call_wide(work, part, arguments...);
    } else {
      work(part, arguments...);
    }
  });
}

/// A minimax rational fit on [-9, 9], beyond which tanh rounds to 1. Its relative error in single
/// precision is below 4e-7, and unlike the library's it can be vectorised.
inline float rational_tanh(float x) {
  const float capped = x > 9 ? 9 : x;
  const float v = capped < -9 ? -9 : capped;
  const float s = v * v;
  const float above =
      1 + s * (0.1338398F + s * (3.4989961e-3F + s * (2.0661264e-5F + s * 1.3419825e-8F)));
  const float below =
      1 + s * (0.467173F + s * (2.5890207e-2F + s * (3.2910384e-4F + s * 7.8047304e-7F)));
  return v * above / below;
}

}  // namespace covey::engine
