#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/training/training_run.hpp"
#include "apps/serve/http_server.hpp"

namespace covey {

/// A job whose keys have been read and checked, before any data has been looked at.
struct job_request {
  training_job job;
  std::optional<std::string> model_file;  ///< Not read yet.
  std::optional<http_settings> dashboard;
  std::string resolved;  ///< TOML for the same job, with every default.
  std::vector<std::string> warnings;
};

/// `file` may be empty. With a command for its workers, the job trains a script. Throws
/// `input_error`.
job_request read_training_job(const std::string& file, const std::vector<std::string>& overrides,
                              bool has_command = false);

}  // namespace covey
