#pragma once

#include <algorithm>
#include <utility>

#include "actors/net/framing.hpp"
#include "core/error.hpp"

namespace covey {

/// The receiver's side of a link's credit, in bytes of bulk. A result is credit to send the peer,
/// unless it is zero.
class receive_window {
public:
  /// It never shrinks.
  std::size_t widen(std::size_t size) {
    const auto before = std::exchange(size_, std::max(size_, size));
    return size_ - before;
  }

  /// Throws `protocol_error` if the peer had no credit left to begin that message.
  void hold(std::size_t bytes) {
    if (held_ + freed_ >= size_) {
      throw protocol_error(
          "it sent bulk without credit: {} bytes were outstanding, of a window of {}",
          held_ + freed_, size_);
    }
    held_ += bytes;
  }

  std::size_t release(std::size_t bytes) {
    held_ -= bytes;
    freed_ += bytes;
    return freed_ >= size_ / 4 ? std::exchange(freed_, 0) : 0;
  }

private:
  std::size_t size_ = initial_credit;
  std::size_t held_ = 0;   ///< Still in use at this end.
  std::size_t freed_ = 0;  ///< Free again, and not yet returned.
};

}  // namespace covey
