#pragma once

#include <atomic>

#include "actors/shell.hpp"
#include "core/schedule/planner.hpp"
#include "core/sync/timing/profile.hpp"
#include "core/sync/worker/session_inbox.hpp"

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::step_profile)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::worker_figures)

// The two actors that plan a worker's transfers, apart from the training thread. Each ends when
// nobody has a handle to it any more.

namespace covey {

/// What they record for the worker's `stop_reply`.
struct planning_record {
  std::atomic<double> cpu_seconds = 0;
  std::atomic<seconds> predicted_step{};
};

using scheduler_actor = caf::typed_actor<caf::reacts_to<worker_figures>>;
using profiler_actor = caf::typed_actor<caf::reacts_to<step_profile>>;

/// Leaves each new plan in `inbox`.
scheduler_actor spawn_scheduler(caf::actor_system& system, const registry_ptr& registry,
                                schedule_kind kind, std::size_t layers,
                                std::shared_ptr<session_inbox> inbox,
                                std::shared_ptr<planning_record> record);

/// Joins each profile of the layers with the figures of the links to the shards.
profiler_actor spawn_profiler(caf::actor_system& system, const registry_ptr& registry,
                              std::vector<link> shards, scheduler_actor scheduler,
                              std::shared_ptr<planning_record> record);

}  // namespace covey
