#pragma once

#include <optional>
#include <string>

namespace covey {

struct plan_arguments {
  std::string file;
  bool json = false;
  std::optional<double> seconds;  ///< For the search of a partition. Unset: 10.
};

// Both return the exit status, or throw `input_error` for a damaged file or an unsolvable problem.
int plan_schedule_command(const plan_arguments& arguments);
int plan_partition_command(const plan_arguments& arguments);

}  // namespace covey
