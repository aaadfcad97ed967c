#pragma once

namespace covey {

/// Hands freed memory back to the system, which the allocator does not do for gaps in its heap.
void release_free_memory();

/// While one exists, a large block goes back to the system as soon as it is freed. Otherwise the
/// gaps that ONNX Runtime leaves as it rewrites weights double a stage's peak memory.
class frugal_heap {
public:
  frugal_heap();
  frugal_heap(const frugal_heap&) = delete;
  frugal_heap& operator=(const frugal_heap&) = delete;
  ~frugal_heap();
};

}  // namespace covey
