#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "apps/json.hpp"

namespace covey {

/// A training run, as read from its folder.
struct finished_run {
  std::filesystem::path folder;
  std::map<std::string, std::string> settings;  ///< Its job by dotted keys, without the seed.
  std::int64_t seed = 0;
  bool has_target = false;
  bool reached = false;
  bool emulated = false;
  double steps = 0;
  double wire_bytes = 0;
  double time = 0;  ///< Seconds.
  double loss = 0;
  std::optional<double> accuracy;
  json scores;   ///< Its summary, if that has metrics beside a baseline.
  json history;  ///< The `curve`, `rounds` and mean `figures` of a `run_history`.
};

/// Each path is a run's folder, or a folder of those. Runs that are unfinished or are pipelines are
/// left out with a warning. Throws `input_error` for a damaged run, and if none is left.
std::vector<finished_run> read_runs(const std::vector<std::string>& paths);

}  // namespace covey
