#pragma once

#include <string>

#include "core/schedule/problem.hpp"

namespace covey {

/// Every schedule's step as a row for the network and one for the CPU, all on one time scale, in
/// ASCII lines of at most 80 columns.
std::string chart_schedules(const schedule_problem& problem);

}  // namespace covey
