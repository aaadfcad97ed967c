#pragma once

#include "apps/job/training_keys.hpp"

namespace covey {

/// The values of the keys that a resumed run may not change, from a job's resolved text.
job_identity identity_of(const std::string& resolved);

/// Throws `input_error` unless `job.resumed` is a checkpoint of this job, whose text is `resolved`.
/// What a checkpoint of an earlier release does not record is taken from `earlier`, the text of the
/// job in its run folder, which may be empty.
void require_same_job(const training_job& job, const std::string& resolved,
                      const std::string& earlier);

}  // namespace covey
