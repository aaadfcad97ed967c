#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "core/units.hpp"
#include "messages/cluster.hpp"

namespace covey {

/// When each direction of a node's emulated interface is next free. The node's links share it, and
/// all of them run on the network thread.
struct network_interface {
  instant egress_free;
  instant ingress_free;
  std::atomic<std::size_t> links = 0;  ///< Counted as they are set up, on any thread.
};

/// Works out when chunks would leave and arrive over a slower, longer link. It reads no clock.
/// The rate is the wire's, so each packet is also charged its Ethernet, IP and TCP headers.
class link_emulation {
public:
  link_emulation() = default;
  link_emulation(const link_limits& limits, std::shared_ptr<network_interface> interface);

  /// Smaller on a slow link, so that control messages and other links get their turns.
  std::size_t chunk_bytes() const;

  /// The time at which a chunk's last byte has left. `queued` is when its message was queued.
  instant depart(std::size_t bytes, instant queued, instant now);

  /// The time at which to deliver a chunk whose last byte came in `now`.
  instant arrive(std::size_t bytes, instant now);

  seconds latency() const { return limits_.receive_latency; }

private:
  link_limits limits_;
  std::shared_ptr<network_interface> interface_;
  double share_ = 1;
  instant path_free_;
};

}  // namespace covey
