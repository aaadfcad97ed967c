#pragma once

#include "actors/shell.hpp"

namespace covey {

/// Starts the actor around a `shard_model`. It takes plans only from `coordinator`, which is an
/// empty link on the coordinator's own node, and answers through `parent`.
link_owner spawn_shard(caf::actor_system& system, shard_assignment task, registry_ptr registry,
                       link coordinator, parent_actor parent);

}  // namespace covey
