#pragma once

#include <caf/actor_system_config.hpp>

#include "actors/net/link_policy.hpp"

namespace covey {

/// An actor system that opens links must be made from this. The configuration holds the policy
/// because it is the one object of ours that every actor can reach.
struct system_config : caf::actor_system_config {
  explicit system_config(link_policy policy) : links(std::move(policy)) {}

  mutable link_policy links;
};

}  // namespace covey
