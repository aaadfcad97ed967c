#pragma once

#include <string>

#include "core/partition/problem.hpp"

namespace covey {

/// Throws `input_error`, with the file and the cause, for anything but a well-formed problem.
partition_problem read_partition_problem(const std::string& file);

}  // namespace covey
