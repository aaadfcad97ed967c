#pragma once

#include "actors/cluster/node_actor.hpp"

namespace covey {

/// Starts a worker that trains with covey's engine, on a thread of its own.
link_owner spawn_native_worker(const node_context& node, worker_assignment task);

}  // namespace covey
