#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "apps/json.hpp"
#include "apps/watch/log_file.hpp"
#include "core/units.hpp"

namespace covey {

/// The version of a run folder's files, as `summary.json` and `metrics.jsonl` state it.
inline constexpr int run_format = 1;

inline constexpr auto checkpoint_folder = "checkpoints";

/// The file appears whole or not at all, and with `syncs` even after a loss of power. Throws
/// `std::system_error`.
void store_whole(const std::filesystem::path& target, std::string_view content, bool syncs = true);

/// Throws `input_error` if `file`, which `option` names for writing, is a model.
void refuse_model_as_output(const std::filesystem::path& file, std::string_view option);

/// Throws `input_error` if a run is going on in that folder.
void require_idle(const std::filesystem::path& folder);

/// The folder in which a run leaves its results.
class run_folder {
public:
  /// Claims `requested`, or the next free folder under `runs` if that is empty, by writing the job
  /// into it. Throws `input_error` if it holds another run or cannot be written. With `resume`
  /// it may hold one, as long as that is not running.
  run_folder(const std::string& requested, std::string_view resolved_job, bool resume = false);
  run_folder(const run_folder&) = delete;
  run_folder& operator=(const run_folder&) = delete;

  /// Removes the job file if nothing else was written, so that a run which never started does not
  /// block the next try.
  ~run_folder();

  const std::filesystem::path& path() const { return path_; }

  /// Adds a line to `metrics.jsonl`.
  void log(const json& event);

  /// Rewrites `metrics.jsonl` without the lines that are truncated, or for which `keep` is false.
  void filter_log(const std::function<bool(const json&)>& keep);

  /// Writes a file in the folder, with `store_whole`. If the disk is full, it asks for room and
  /// keeps trying for `patience`, or until a signal.
  void store(std::string_view name, std::string_view content);
  void wait_for_room(seconds patience) { patience_ = patience; }

private:
  bool claim(const std::filesystem::path& folder);

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock_{nullptr, std::fclose};
  std::optional<log_file> metrics_;
  /// A resumed run's, until its first event. A resume that is refused leaves the folder's job
  /// alone.
  std::optional<std::string> changed_job_;
  seconds patience_{};
  bool created_ = false;
  bool used_ = false;
};

}  // namespace covey
