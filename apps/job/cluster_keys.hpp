#pragma once

#include "actors/cluster/topology.hpp"
#include "apps/job/section.hpp"
#include "apps/serve/http_server.hpp"

namespace covey {

enum class job_kind : std::uint8_t { training, inference, local_scripts, joining_scripts };

/// Reads `[cluster]`, `[network]`, `[[node]]` and `[[link]]`. Where fewer than `shards` shards
/// have a node, local ones are added.
topology read_topology(const section& job, std::uint32_t shards,
                       job_kind kind = job_kind::training);

/// Unset without `cluster.http`.
std::optional<http_settings> read_dashboard(const section& job);

}  // namespace covey
