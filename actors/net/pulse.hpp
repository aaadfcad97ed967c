#pragma once

#include <optional>

#include "core/units.hpp"

namespace covey {

/// Paces a link's heartbeats, and counts the peer's silence in them. It reads no clock, so a node
/// that wakes from a pause does not condemn its peers.
class pulse {
public:
  struct beat {
    seconds interval;  ///< Until the next.
    bool pings;        ///< Otherwise a sign of life will do.
  };

  void hear() { silence_ = {}; }

  /// Unset once the peer has been silent for the timeout.
  std::optional<beat> next(seconds timeout);

  /// The next beat pings.
  void restart() { until_ping_ = {}; }

private:
  seconds silence_{};
  seconds until_ping_{};
};

}  // namespace covey
