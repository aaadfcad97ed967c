#include "apps/heap.hpp"

#include <malloc.h>

#include "core/inference/heap.hpp"

namespace covey {

void install_heap_hook() {
#ifdef __GLIBC__
  set_low_memory_hook([](bool wanted) {
    // glibc stops adapting a threshold once it has been set. The larger one keeps the buffers of
    // messages from being mapped anew each time.
    const int threshold = wanted ? 64 << 10 : 8 << 20;
    mallopt(M_MMAP_THRESHOLD, threshold);
    mallopt(M_TRIM_THRESHOLD, 2 * threshold);
  });
#endif
}

}  // namespace covey
