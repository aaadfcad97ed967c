#pragma once

#include <span>
#include <string>
#include <utility>

#include "actors/net/endpoint.hpp"
#include "core/units.hpp"

namespace covey {

/// Owns a TCP socket until a broker takes it over.
class socket_handle {
public:
  explicit socket_handle(int descriptor) : descriptor_(descriptor) {}
  socket_handle(socket_handle&& other) noexcept : descriptor_(other.release()) {}
  socket_handle& operator=(socket_handle&&) = delete;
  ~socket_handle();

  int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }

private:
  int descriptor_;
};

/// Throws `input_error` with the system's reason.
socket_handle listen_on(const endpoint& address);

/// Blocks for at most `timeout` on each of the host's addresses. Throws with the system's reason.
socket_handle dial(const endpoint& address, seconds timeout);

endpoint local_endpoint(int descriptor);
endpoint remote_endpoint(int descriptor);

/// No delay for small writes, and little unsent data in the kernel, where a control message could
/// not overtake it.
void tune_connection(int descriptor);

/// Sends as much of the two as the socket takes at once. On an error that is nothing.
std::size_t send_at_once(int descriptor, std::span<const std::byte> first,
                         std::span<const std::byte> second);

/// Ends both directions without waiting for the peer.
void shut_down(int descriptor);

}  // namespace covey
