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

/// The job's file for `--resume` without one: the folder's, or none if the command line has a job.
/// Throws `input_error` otherwise.
std::string job_to_resume(const std::filesystem::path& folder,
                          const std::vector<std::string>& overrides, bool has_command);

/// Sets `job.resumed` to the newest sound checkpoint, if there is one. Throws as
/// `require_same_job`.
void find_checkpoint(training_job& job, const std::string& resolved);

/// For a folder without a checkpoint. Throws `input_error` if it has results, or another job.
void require_nothing_to_lose(const std::filesystem::path& folder, const std::string& resolved);

/// The step of the model that the folder holds, or zero.
std::uint64_t stored_steps(const std::filesystem::path& folder);

}  // namespace covey
