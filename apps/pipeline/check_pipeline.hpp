#pragma once

#include "apps/command.hpp"

namespace covey {

/// `covey check` for an inference job: it measures and plans, and runs nothing.
int check_pipeline(const job_arguments& arguments, bool as_json);

}  // namespace covey
