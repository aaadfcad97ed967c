#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace covey {

/// The version of a run folder's files, as `summary.json` and `metrics.jsonl` state it.
inline constexpr int run_format = 1;

/// The folder in which a run leaves its results.
class run_folder {
public:
  /// Claims `requested`, or the next free folder under `runs` if that is empty, by writing the job
  /// into it. Throws `input_error` if it holds another run or cannot be written.
  run_folder(const std::string& requested, std::string_view resolved_job);
  run_folder(const run_folder&) = delete;
  run_folder& operator=(const run_folder&) = delete;

  /// Gives the folder up again if nothing else was written, so that a run which never started
  /// does not stand in the way of the next try.
  ~run_folder();

  const std::filesystem::path& path() const { return path_; }

  /// Adds a line to `metrics.jsonl`.
  void log(const nlohmann::ordered_json& event);

  /// The file appears whole or not at all.
  void store(std::string_view name, std::string_view content);

private:
  bool claim(const std::filesystem::path& folder);

  std::filesystem::path path_;
  std::ofstream metrics_;
  bool created_ = false;
  bool used_ = false;
};

}  // namespace covey
