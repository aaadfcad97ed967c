#pragma once

#include "apps/json.hpp"
#include "core/watch/report.hpp"

namespace covey {

/// What `covey inspect --json` prints, and what the dashboard and the metrics are made from.
json cluster_json(const cluster_report& cluster);

/// For each worker that has any: the `planned` and the `measured` bars of one exchange.
json timelines_json(const cluster_report& cluster);

/// A link's report in the form of an actor's, to be listed among them.
actor_report as_actor(const link_report& link);

/// Null if the node has no such actor, or the actor has no such number.
const double* number_in(const node_report& node, std::string_view role, std::string_view name);

}  // namespace covey
