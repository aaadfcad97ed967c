#pragma once

#include <memory>
#include <string>

#include "actors/net/link_meter.hpp"
#include "core/watch/span_log.hpp"
#include "messages/message.hpp"

namespace covey {

/// Times the updates, models and tensors on one link, for its meter and for its node's timeline.
/// Other messages pass untouched.
struct transfer_timer {
  void stamp(message& outgoing, instant queued) const;

  /// `arrived` leaves out the emulated `latency`.
  void time(message& incoming, std::size_t bytes, instant arrived, seconds latency) const;

  std::shared_ptr<link_meter> meter;
  std::shared_ptr<span_log> spans;  ///< Null until the link belongs to a node.
  std::string peer;
};

}  // namespace covey
