#pragma once

#include "actors/topology.hpp"
#include "apps/job/section.hpp"

namespace covey {

enum class job_kind : std::uint8_t { training, inference };

/// Reads `[cluster]`, `[network]`, `[[node]]` and `[[link]]`. Where fewer than `servers` shards
/// have a node, local ones are added.
topology read_topology(const section& job, std::uint32_t servers,
                       job_kind kind = job_kind::training);

}  // namespace covey
