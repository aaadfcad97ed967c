#pragma once

#include "actors/shell.hpp"
#include "core/graph/draft.hpp"

namespace covey {

/// Starts the actor around a `shard_model`. It takes orders only from `coordinator`, which is an
/// empty link on the coordinator's own node, and answers through `parent`. Without `start`, it
/// waits to be sent the model.
link_owner spawn_shard(caf::actor_system& system, shard_assignment task, registry_ptr registry,
                       link coordinator, parent_actor parent,
                       const trainable_model* start = nullptr);

}  // namespace covey
