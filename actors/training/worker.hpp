#pragma once

#include "actors/shell.hpp"

namespace covey {

/// Starts the actor around a `trainer`, which runs on a thread of its own. The worker sends on
/// `coordinator` directly, except for its last message, which goes through `parent`.
link_owner spawn_worker(caf::actor_system& system, worker_assignment task, registry_ptr registry,
                        link coordinator, parent_actor parent);

}  // namespace covey
