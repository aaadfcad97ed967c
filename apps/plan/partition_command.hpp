#pragma once

#include <optional>
#include <string>

namespace covey {

struct partition_arguments {
  std::string file;
  bool json = false;
  std::optional<double> seconds;  ///< For the search. Unset: 10.
};

/// `covey plan partition`. Returns the exit status, or throws `input_error` for a damaged file and
/// for a problem with no valid placement.
int plan_partition_command(const partition_arguments& arguments);

}  // namespace covey
