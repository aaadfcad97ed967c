#include "apps/watch/status_file.hpp"

#include <fstream>

#include "core/environment.hpp"

namespace covey {

void keep_status_file(run_history& history, const std::filesystem::path& folder) {
  const auto file = environment_variable("COVEY_STATUS_FILE");
  if (file.empty()) return;
  history.on_set([file, folder](json status) {
    status["folder"] = folder.string();
    // A progress bar is not worth a wait for the disk, nor the failure of a run.
    const auto partial = file + ".partial";
    std::error_code ignored;
    if (std::ofstream(partial) << json_text(status) << std::flush) {
      std::filesystem::rename(partial, file, ignored);
    }
  });
}

}  // namespace covey
