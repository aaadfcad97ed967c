#pragma once

#include <span>

#include "actors/training/training_run.hpp"

namespace covey {

/// The model for the holders' data, or else the one that the job resumes. Throws `input_error` if
/// the job cannot be run on it.
agreed_model model_for(const training_job& job, std::span<const data_holder> holders);

}  // namespace covey
