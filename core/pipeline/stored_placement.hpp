#pragma once

#include <string>
#include <vector>

#include "core/pipeline/plan.hpp"

// A job's last placement, beside the cached stages. A coordinator that starts again prefers it to
// one that is hardly better, whose stages the nodes would have to fetch. Like the stages, it may be
// deleted, and failing to read or write it costs only time.
namespace covey {

/// `job` is any text that tells the job from others.
void store_placement(const std::string& job, const pipeline_plan& plan);

/// Empty if there is none, or if it names another node.
std::vector<stage_lane> stored_placement(const std::string& job, const cluster_figures& figures);

}  // namespace covey
