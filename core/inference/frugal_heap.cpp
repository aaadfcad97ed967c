#include "core/inference/frugal_heap.hpp"

#include <malloc.h>

#include <mutex>

namespace covey {
namespace {

std::mutex guard;
int users = 0;

void map_blocks_from([[maybe_unused]] int bytes) {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, bytes);
  mallopt(M_TRIM_THRESHOLD, 2 * bytes);
#endif
}

}  // namespace

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

frugal_heap::frugal_heap() {
  const std::scoped_lock lock(guard);
  if (users++ == 0) map_blocks_from(64 << 10);
}

frugal_heap::~frugal_heap() {
  const std::scoped_lock lock(guard);
  if (--users > 0) return;
  release_free_memory();
  // glibc no longer adapts a threshold that has been set. This one keeps buffers for messages from
  // being mapped anew each time.
  map_blocks_from(8 << 20);
}

}  // namespace covey
