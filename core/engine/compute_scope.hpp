#pragma once

namespace covey::engine {

/// While one exists, the calling thread computes with this many OpenMP threads, and takes denormal
/// numbers as zero: small gradients reach that range, where arithmetic can be a hundred times
/// slower. OpenMP's threads inherit the mode as they start, so every parallel region must be inside
/// one.
class compute_scope {
public:
  explicit compute_scope(int threads);
  ~compute_scope();
  compute_scope(const compute_scope&) = delete;
  compute_scope& operator=(const compute_scope&) = delete;

private:
  int outer_threads_;
  unsigned outer_mode_;
};

}  // namespace covey::engine
