#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "actors/net/endpoint.hpp"
#include "core/watch/speed_estimator.hpp"
#include "messages/message.hpp"

namespace covey {

/// What a link has measured of its own traffic. The link writes; any thread may read.
///
/// Bandwidth is timed at the receiving end, the only one that sees every queue on the way. A
/// message's time runs from when it could first have begun to arrive: when it was queued, or when
/// the one before it was in. The figure is thus the share that this link gets among competing
/// links.
class link_meter {
public:
  link_meter(endpoint local, endpoint remote)
      : local(std::move(local)), remote(std::move(remote)) {}

  const endpoint local;
  const endpoint remote;
  std::atomic<bool> closed = false;
  std::atomic<std::uint32_t> protocol = 0;  ///< Zero until the two ends have agreed.

  /// Both ways, framing and heartbeats included.
  std::uint64_t bytes() const { return sent_ + received_; }
  link_sample sample() const;

  /// Without the peer's name.
  link_report report() const;

  void count_sent(std::size_t bytes) { sent_ += bytes; }
  void count_received(std::size_t bytes) { received_ += bytes; }
  /// The link has handled a message, and has `queued` ones to send.
  void note_handled(instant began, instant ended, std::size_t queued);
  void note_round_trip(seconds time);
  void forget_round_trips();

  /// A small message, sent at a time on the peer's clock. Arrivals leave emulated latency out.
  void note_peer_clock(instant sent, instant arrived);

  /// Marks an update, a model or a tensor with what the peer needs to time it.
  void stamp(message& outgoing, instant queued);
  /// Times such a message, and returns its span for the node's timeline. Ignores other messages.
  std::optional<timed_span> note_message(const message& incoming, std::size_t bytes,
                                         instant arrived);
  /// Times a probe's burst from its first part to its last, so that latency has no effect. Returns
  /// the answer after the last part.
  std::optional<gauge_reading> note_burst(const gauge_part& part, instant arrived);

private:
  /// Queueing only ever adds to a delay, so the least of the latest few is the delay itself.
  class windowed_minimum {
  public:
    seconds add(seconds value);

  private:
    std::deque<seconds> values_;
  };

  struct burst {
    instant began;
    std::uint64_t bytes = 0;
  };

  void update_rates(instant time);
  /// Returns when the transfer began.
  instant note_transfer(const transfer_stamp& stamp, std::size_t bytes, instant arrived);

  std::atomic<std::uint64_t> sent_ = 0;
  std::atomic<std::uint64_t> received_ = 0;
  mutable std::mutex mutex_;
  link_sample sample_;
  windowed_minimum round_trips_;
  windowed_minimum handovers_;
  windowed_minimum offsets_;
  seconds offset_{};  ///< This clock minus the peer's, plus the time of flight.
  instant last_arrival_;
  link_report report_;  ///< Its byte counts are as of `rates_updated_`.
  instant rates_updated_ = now();
  transfer_totals long_transfers_;  ///< Short ones say little of the bandwidth.
  speed_estimator bandwidth_;
  std::optional<burst> burst_;
};

}  // namespace covey
