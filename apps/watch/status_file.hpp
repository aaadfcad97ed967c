#pragma once

#include <filesystem>

#include "apps/watch/history.hpp"

namespace covey {

/// `covey.train` names a file in `COVEY_STATUS_FILE`. If it has, this keeps there, as JSON, the
/// run's `folder` and what has been `set` in `history`, such as its `progress`.
void keep_status_file(run_history& history, const std::filesystem::path& folder);

}  // namespace covey
