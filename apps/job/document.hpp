#pragma once

#include <toml++/toml.h>

#include <string>
#include <vector>

namespace covey {

/// Reads the job file, if `file` is not empty, and applies each `KEY=VALUE` to it. Every value
/// remembers where it came from. Throws `input_error`.
toml::table read_job_document(const std::string& file, const std::vector<std::string>& overrides);

/// `job.toml:14`, or the `--set` that gave the value.
std::string origin_of(const toml::node& value);

/// A path from a job file is relative to that file, and one from `--set` to the current folder.
std::string absolute_path(const toml::node& value, const std::string& path);

/// TOML that reads back as the same values.
std::string job_text(const toml::table& job);

}  // namespace covey
