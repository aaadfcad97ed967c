#pragma once

#include <string>
#include <vector>

#include "actors/pipeline/pipeline_run.hpp"
#include "apps/json.hpp"

namespace covey {

/// The fields that describe a plan, for `check`, the summary and the log alike.
json plan_json(const pipeline_job& job, const pipeline_plan& plan);

/// What the plan should reach, what limits it, and how other placements would do.
std::vector<std::string> plan_reasons(const pipeline_job& job, const pipeline_plan& plan);

/// A table of the stages, and then the reasons.
std::vector<std::string> plan_lines(const pipeline_job& job, const pipeline_plan& plan);

}  // namespace covey
