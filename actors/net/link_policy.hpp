#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actors/net/credentials.hpp"
#include "core/units.hpp"

namespace caf {
class actor_system;
}  // namespace caf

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

  /// Called on the network thread with the reason why a connection was refused. Rate-limited.
  std::function<void(const std::string&)> warn;
};

/// The policy in the system's `system_config`. Only the network thread may change its timeout.
link_policy& policy_of(const caf::actor_system& system);

}  // namespace covey
