#pragma once

#include "actors/cluster/node_actor.hpp"
#include "actors/worker/site_rules.hpp"

namespace covey {

class offline_trainer;

/// Starts a worker that trains with covey's engine, on a thread of its own. Unless `offline` is
/// null, it takes up the work that is kept there, and leaves its own there if it is cut off.
link_owner spawn_native_worker(const node_context& node, worker_assignment task,
                               const site_rules& rules, std::shared_ptr<offline_trainer> offline);

}  // namespace covey
