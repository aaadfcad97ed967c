#pragma once

#include "apps/command.hpp"

namespace covey {

/// `covey check` on a training job. Returns the exit status.
int check_training(const job_arguments& arguments, bool as_json);

}  // namespace covey
