#pragma once

#include "apps/job/section.hpp"
#include "apps/job/training_keys.hpp"

namespace covey {

inline constexpr auto script_source = "script";

/// Reads `[model]` for a job whose workers are scripts, and warns of the keys that only covey's own
/// engine would use.
void read_script_model(const section& job);

/// Checks that every worker can be started: `has_command` says whether the job has one to run.
void check_script_nodes(job_request& request, bool has_command);

}  // namespace covey
