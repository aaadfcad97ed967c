#pragma once

#include <functional>
#include <vector>

#include "core/pipeline/plan.hpp"

namespace covey {

/// Each node's part in a plan, the hub's first. A tensor goes once to each node that needs it.
std::vector<station_order> orders_for(const model_outline& model, const cluster_figures& figures,
                                      const pipeline_plan& plan, std::uint32_t generation,
                                      const std::function<file_id(layer_run)>& package_of);

}  // namespace covey
