#pragma once

#include "apps/job/training_keys.hpp"

namespace covey {

/// Reads all the data that lies on this machine, sizes the model from it, and checks whatever a
/// local node could trip over. Throws `input_error`.
training_job prepare(job_request request);

}  // namespace covey
