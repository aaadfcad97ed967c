#pragma once

#include <string>

#include "core/schedule/problem.hpp"

namespace covey {

/// Throws `input_error`, with the file and the cause, for anything but a problem that the planners
/// can take.
schedule_problem read_schedule_problem(const std::string& file);

}  // namespace covey
