#pragma once

#include "actors/topology.hpp"
#include "apps/job/section.hpp"

namespace covey {

/// Reads `[cluster]`, `[network]`, `[[node]]` and `[[link]]`. Where fewer than `servers` shards
/// have a node, local ones are added.
topology read_topology(const section& job, std::uint32_t servers);

}  // namespace covey
