#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "actors/net/endpoint.hpp"
#include "core/sync/protocol.hpp"

namespace covey {

/// What a link has measured of its own traffic. The link writes; any thread may read.
///
/// Bandwidth is timed at the receiving end, the only one that sees every queue on the way. A
/// message's time runs from when it could first have begun to arrive: when it was queued, or when
/// the one before it was in. The figure is thus the share that this link gets among its rivals.
class link_meter {
public:
  link_meter(endpoint local, endpoint remote)
      : local(std::move(local)), remote(std::move(remote)) {}

  const endpoint local;
  const endpoint remote;
  std::atomic<bool> closed = false;
  std::atomic<std::uint32_t> protocol = 0;

  /// Both ways, framing and heartbeats included.
  std::uint64_t bytes() const { return sent_ + received_; }
  link_sample sample() const;

  /// Without the peer's name.
  link_report report() const;

  void count_sent(std::size_t bytes) { sent_ += bytes; }
  void count_received(std::size_t bytes) { received_ += bytes; }
  /// The link has handled a message, and has `queued` ones to send.
  void note_turn(instant began, instant ended, std::size_t queued);
  void note_round_trip(seconds time);
  void forget_round_trips();
  void note_handover(seconds time);

  /// A small message, sent at a time on the peer's clock. Arrivals leave emulated latency out.
  void note_peer_clock(instant sent, instant arrived);
  /// Returns when the transfer began.
  instant note_transfer(const transfer_stamp& stamp, std::size_t bytes, instant arrived);

private:
  /// Queueing only ever adds to a delay, so the least of the latest few is the delay itself.
  class recent_least {
  public:
    seconds add(seconds value);

  private:
    std::deque<seconds> values_;
  };

  void update_rates(instant time);

  std::atomic<std::uint64_t> sent_ = 0;
  std::atomic<std::uint64_t> received_ = 0;
  mutable std::mutex mutex_;
  link_sample sample_;
  recent_least round_trips_;
  recent_least handovers_;
  recent_least offsets_;
  seconds offset_{};  ///< This clock minus the peer's, plus the time of flight.
  instant last_arrival_;
  link_report report_;  ///< Its bytes are those of `rated_`.
  instant rated_ = now();
  transfer_totals long_transfers_;  ///< Since then. Short ones say little of the bandwidth.
};

}  // namespace covey
