#pragma once

#include <cstddef>

namespace covey::testing {

/// How often this thread has called `new`, `malloc` or `posix_memalign`, which xtensor uses.
std::size_t allocations_so_far();

template <class Work>
std::size_t allocations_in(Work work) {
  const auto before = allocations_so_far();
  work();
  return allocations_so_far() - before;
}

}  // namespace covey::testing
