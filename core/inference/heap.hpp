#pragma once

namespace covey {

/// Returns freed memory to the system, which the allocator does not do for gaps in its heap.
void release_free_memory();

/// The allocator's settings are process-wide, so only the program changes them. `hook(true)` asks
/// it to return each large block to the system as soon as that is freed, and `hook(false)` ends the
/// request. Without a hook, the gaps that ONNX Runtime leaves as it rewrites weights double a
/// stage's peak memory.
void set_low_memory_hook(void (*hook)(bool wanted));

/// Makes that request while at least one of these exists, on any thread.
class low_memory_scope {
public:
  low_memory_scope();
  low_memory_scope(const low_memory_scope&) = delete;
  low_memory_scope& operator=(const low_memory_scope&) = delete;
  ~low_memory_scope();
};

}  // namespace covey
