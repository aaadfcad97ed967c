#pragma once

#include "apps/job/training_keys.hpp"

namespace covey {

/// A checkpoint's identity has this key if its run limits rounds to a part of the planned steps.
inline constexpr auto round_rule_key = "strategy.max_round";

/// A run that began without that limit, as those of covey 0.1 did, goes on without it.
void keep_round_rule(training_job& job);

/// The values of the keys that a resumed run may not change, from a job's resolved text.
job_identity identity_of(const std::string& resolved);

/// Throws `input_error` unless `job.resumed` is a checkpoint of this job, whose text is `resolved`.
/// What a checkpoint of an earlier release does not record is taken from `earlier`, the text of the
/// job in its run folder, which may be empty.
void require_same_job(const training_job& job, const std::string& resolved,
                      const std::string& earlier);

}  // namespace covey
