#pragma once

#include "actors/training/training_run.hpp"
#include "apps/run/run_folder.hpp"

namespace covey {

/// Writes the run's result into its folder. Returns the lines that tell the user about that.
std::vector<std::string> store_model(const training_job& job, const run_outcome& outcome,
                                     const committed_model& model, run_folder& folder);

}  // namespace covey
