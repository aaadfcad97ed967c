#pragma once

#include "actors/shell.hpp"

namespace covey {

/// Starts the actor around a `replica`, which trains on a thread of its own. The worker speaks on
/// `coordinator` directly, but sends its last word, a farewell or a failure, through `parent`.
link_owner spawn_worker(caf::actor_system& system, worker_assignment task, registry_ptr registry,
                        link coordinator, parent_actor parent);

}  // namespace covey
