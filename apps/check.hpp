#pragma once

#include "apps/command.hpp"

namespace covey {

struct check_arguments : job_arguments {
  bool json = false;
};

// `covey check` for each kind of job. Both measure and predict, and return the exit status.
int check_training(const check_arguments& arguments);
int check_pipeline(const check_arguments& arguments);

}  // namespace covey
