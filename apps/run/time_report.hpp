#pragma once

#include <nlohmann/json_fwd.hpp>

#include "actors/training/training_run.hpp"

namespace covey {

/// The summary's `time`.
nlohmann::ordered_json time_json(const run_outcome& outcome);

/// Where the time went, and then any setting that would clearly help.
std::vector<std::string> time_lines(const training_job& job, const run_outcome& outcome);

}  // namespace covey
