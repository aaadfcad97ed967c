#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actors/net/credentials.hpp"
#include "core/units.hpp"

namespace covey {

inline constexpr seconds default_timeout{10};
inline constexpr seconds shortest_timeout{0.1};
inline constexpr seconds longest_timeout{24 * 3600};

/// What holds for every link of a process.
struct link_policy {
  std::shared_ptr<const credentials> tls;  ///< Null: plain text.

  /// How long a peer may be silent. The end that accepts a link sets this for both ends, and a node
  /// takes over its coordinator's.
  seconds timeout = default_timeout;

  /// Told why a connection was refused, on the network thread, and never in a flood.
  std::function<void(const std::string&)> warn;
};

}  // namespace covey
