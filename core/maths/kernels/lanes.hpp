#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>
#include <xsimd/xsimd.hpp>

namespace covey::loops {

using floats = xsimd::batch<float>;

/// `Width` entries that stand in for the last few of a buffer: zero beyond its end, and copied back
/// on destruction unless `T` is const.
template <std::size_t Width, class T>
class padded_tail {
public:
  padded_tail(T* tail, std::size_t size) : tail_(tail), size_(size) {
    std::copy_n(tail, size, entries_.begin());
  }
  padded_tail(const padded_tail&) = delete;
  padded_tail& operator=(const padded_tail&) = delete;
  ~padded_tail() {
    if constexpr (!std::is_const_v<T>) std::copy_n(entries_.begin(), size_, tail_);
  }

  T* data() { return entries_.data(); }

private:
  T* tail_;
  std::size_t size_;
  std::array<float, Width> entries_{};
};

/// Calls `body` with pointers to each `Width` entries of the buffers. The tail goes through the
/// same code, so a result cannot depend on where a buffer ends.
template <std::size_t Width, class Body, class... T>
[[gnu::always_inline]] inline void for_each_group(std::size_t size, Body body, T*... buffers) {
  std::size_t i = 0;
  for (; i + Width <= size; i += Width) body((buffers + i)...);
  if (i < size) body(padded_tail<Width, T>(buffers + i, size - i).data()...);
}

}  // namespace covey::loops
