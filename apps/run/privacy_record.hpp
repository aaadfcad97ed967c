#pragma once

#include <filesystem>

#include "actors/training/training_run.hpp"
#include "apps/json.hpp"

// What a run says of its privacy.

namespace covey {

/// Has the spending of rounds that came after the last checkpoint too.
inline constexpr auto privacy_file = "privacy.json";

/// For that file, the summary and the dashboard. Null for a job without protection.
json privacy_fields(const privacy_settings& settings, const privacy_spent& spent);
/// Empty for such a job.
std::string privacy_line(const privacy_settings& settings, const privacy_spent& spent);

/// What the run in `folder` has spent so far. Throws `input_error` if that cannot be told.
privacy_spent earlier_spending(const training_job& job, const std::filesystem::path& folder);

}  // namespace covey
