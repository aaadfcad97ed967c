#pragma once

#include <string>

#include "core/partition/problem.hpp"

namespace covey {

/// Why a problem has no valid placement. It lifts one kind of limit after another, until there is.
std::string name_obstacle(const partition_problem& problem);

}  // namespace covey
