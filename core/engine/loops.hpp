#pragma once

#include <omp.h>

#include <cstddef>

#include "core/graph/layout.hpp"

/// Compiles a function for AVX2 as well as for the baseline; the loader picks what the CPU runs.
#ifdef __x86_64__
#define COVEY_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define COVEY_VECTORISED
#endif

namespace covey::engine {

/// Cuts [0, count) into one extent for each thread of the `compute_scope`, and runs `work` on each.
template <class Work>
void share_out(std::size_t count, const Work& work) {
  if (omp_get_max_threads() == 1) return work(extent{0, count});
#pragma omp parallel
  {
    const auto edge = [&](std::size_t thread) { return count * thread / omp_get_num_threads(); };
    const auto first = edge(omp_get_thread_num());
    work(extent{first, edge(omp_get_thread_num() + 1) - first});
  }
}

}  // namespace covey::engine
