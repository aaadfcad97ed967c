#pragma once

#include <cstddef>
#include <deque>
#include <vector>

namespace covey::engine {

/// Floats that are needed from one task of a pass to a later one.
struct buffer {
  std::size_t size = 0;
  bool used = false;
  std::size_t first_task = 0;
  std::size_t last_task = 0;
  bool persistent = false;  ///< Keeps its values between passes, and so shares memory with nothing.
  /// Older buffers that the first task may overwrite with this one, if it is the last to read them.
  std::vector<buffer*> in_place_of;
  std::size_t offset = 0;  ///< Where `plan_memory` has put it.
  float* data = nullptr;
};

/// Gives each buffer that is used and has no data an offset, on a cache line, so that no two
/// overlap while both are needed. Returns the number of floats that they take together.
std::size_t plan_memory(std::deque<buffer>& buffers);

}  // namespace covey::engine
