#pragma once

#include "apps/job/training_keys.hpp"

namespace covey {

/// Reads the model's file, if there is one, and takes from it what the job leaves open about the
/// data. Throws `input_error`, which names every operator that cannot be trained.
training_job open_model(job_request request);

/// Reads all the data that lies on this machine, and checks whatever a local node could trip over.
/// Throws `input_error`.
void check_local_data(training_job& job);

/// Parses the job's table, if it has one that can be read, for the workers that are started later.
void hold_shared_table(training_job& job);

}  // namespace covey
