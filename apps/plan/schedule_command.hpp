#pragma once

#include <string>

namespace covey {

struct plan_arguments {
  std::string file;
  bool json = false;
};

/// `covey plan schedule`. Returns the exit status, or throws `input_error` for a damaged file.
int plan_schedule_command(const plan_arguments& arguments);

}  // namespace covey
