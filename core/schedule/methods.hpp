#pragma once

#include "core/schedule/problem.hpp"

// The planners behind `plan_transfers`, for problems with at least one layer.

namespace covey {

transfer_plan plan_dynacomm(const schedule_problem& problem);
transfer_plan plan_ibatch(const schedule_problem& problem);

}  // namespace covey
