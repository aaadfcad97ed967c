#pragma once

#include "actors/shell.hpp"

namespace covey {

/// A coordinator of protocol 1 sends a shard the model to build, and no manifest. This starts an
/// actor that builds it, starts the shard from it, and then passes every message on.
link_owner spawn_shard_adapter(caf::actor_system& system, const shard_assignment& task,
                               const registry_ptr& registry, const link& coordinator,
                               const parent_actor& parent);

}  // namespace covey
