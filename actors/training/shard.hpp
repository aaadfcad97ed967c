#pragma once

#include "actors/shell.hpp"

namespace covey {

/// Starts the actor around a `model_share`. It takes orders only from `coordinator`, which is an
/// empty link on the coordinator's own node, and answers through `parent`.
link_owner spawn_shard(caf::actor_system& system, server_assignment task,
                       std::shared_ptr<network_interface> interface, link coordinator,
                       parent_actor parent);

}  // namespace covey
