#pragma once

#include "core/partition/problem.hpp"
#include "core/pipeline/plan.hpp"

namespace covey {

/// A node's memory in the problem is what is left for weights. Throws `input_error` for a pin that
/// names no layer, or a node that has left.
partition_problem problem_of(const model_outline& model, const cluster_figures& figures);

/// Rules out the cuts that would undo a fusion, which cost more than the layers' times say. With
/// pins it changes nothing, since they may demand such a cut.
void keep_fusions(partition_problem& problem, const model_outline& model);

}  // namespace covey
