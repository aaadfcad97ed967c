#pragma once

#include "actors/shell.hpp"
#include "core/data/source.hpp"
#include "core/graph/graph.hpp"
#include "core/sync/coordinator/evaluation_tracker.hpp"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::committed_model)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::evaluated)

namespace covey {

using evaluator_actor = caf::typed_actor<caf::reacts_to<committed_model>>;
using evaluation_client = parent_actor::extend<caf::reacts_to<evaluated>>;

/// Starts an actor, on a thread of its own, that scores models on `tests` in the order given. It
/// gives up what it is doing once `cancelled` is set.
evaluator_actor spawn_evaluator(caf::actor_system& system, const registry_ptr& registry,
                                graph model, data_part tests,
                                std::shared_ptr<const std::atomic<bool>> cancelled,
                                evaluation_client client);

}  // namespace covey
