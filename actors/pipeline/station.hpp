#pragma once

#include "actors/shell.hpp"

namespace covey {

/// Starts a node's part of a pipeline. It sends on `coordinator` directly, except for its last
/// message, which goes through `parent`.
link_owner spawn_station(caf::actor_system& system, station_assignment task, registry_ptr registry,
                         link coordinator, parent_actor parent);

}  // namespace covey
