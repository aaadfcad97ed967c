#include "core/inference/heap.hpp"

#include <malloc.h>

#include <mutex>

namespace covey {
namespace {

std::mutex scopes_mutex;
int open_scopes = 0;
void (*low_memory_hook)(bool) = [](bool /*wanted*/) {};

}  // namespace

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void set_low_memory_hook(void (*hook)(bool)) {
  const std::scoped_lock lock(scopes_mutex);
  low_memory_hook = hook;
}

low_memory_scope::low_memory_scope() {
  const std::scoped_lock lock(scopes_mutex);
  if (open_scopes++ == 0) low_memory_hook(true);
}

low_memory_scope::~low_memory_scope() {
  const std::scoped_lock lock(scopes_mutex);
  if (--open_scopes > 0) return;
  release_free_memory();
  low_memory_hook(false);
}

}  // namespace covey
