#pragma once

#include <functional>
#include <span>
#include <vector>

namespace covey {

/// A link's outgoing bytes. They go straight to the socket while it takes them, and the rest to the
/// broker's queue. Small pieces are gathered, so that they share a system call.
class send_buffer {
public:
  using bytes = std::span<const std::byte>;

  /// `send` must not block, and returns how many bytes of the two it has taken.
  send_buffer(std::function<std::size_t(bytes, bytes)> send, std::function<void(bytes)> queue)
      : send_(std::move(send)), queue_(std::move(queue)) {}

  /// The piece need not outlive the call.
  void put(bytes piece);
  void flush() { send_with({}); }

  /// That many bytes have left the queue.
  void note_written(std::size_t count) { queued_ -= count; }
  std::size_t queued() const { return queued_; }

private:
  void send_with(bytes piece);

  std::function<std::size_t(bytes, bytes)> send_;
  std::function<void(bytes)> queue_;
  std::vector<std::byte> gathered_;
  std::size_t queued_ = 0;
};

}  // namespace covey
