#pragma once

#include "actors/cluster/membership.hpp"
#include "actors/training/training_run.hpp"

// The figures that the coordinator shows while it runs, and at its end.

namespace covey {

/// Whom or what the run is waiting for.
std::string awaited_by(const coordinator_state& state, membership& nodes);

void show_coordinator(actor_gauge& gauge, const training_job& job, const coordinator_state& state,
                      membership& nodes, std::uint64_t wire_bytes);

/// From the workers' replies to `stop`.
pace_figures pace_of(const std::deque<cluster_node>& workers, strategy_kind strategy);

}  // namespace covey
