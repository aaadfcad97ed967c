#pragma once

#include "apps/job/cluster_keys.hpp"
#include "apps/job/section.hpp"
#include "apps/job/training_keys.hpp"

namespace covey {

/// Reads `[strategy]`, and the cluster, whose servers it counts.
void read_strategy(const section& job, job_request& request, job_kind kind);

}  // namespace covey
