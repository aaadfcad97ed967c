#pragma once

#include <optional>

#include "core/units.hpp"

namespace covey {

/// Paces a link's heartbeats, and measures the peer's silence in beats. It reads no clock, so a
/// node that wakes from a pause does not time its peers out.
class heartbeat_timer {
public:
  struct beat {
    seconds interval;  ///< Until the next.
    bool pings;        ///< Otherwise a `keepalive` is enough.
  };

  void note_received() { silence_ = {}; }

  /// Unset once the peer has been silent for the timeout.
  std::optional<beat> next(seconds timeout);

  /// The next beat pings.
  void restart() { until_ping_ = {}; }

private:
  seconds silence_{};
  seconds until_ping_{};
};

}  // namespace covey
