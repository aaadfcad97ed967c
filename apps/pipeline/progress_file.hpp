#pragma once

#include <filesystem>

#include "apps/pipeline/item_statistics.hpp"
#include "apps/pipeline/result_files.hpp"

namespace covey {

/// `progress.json` in a pipeline's run folder: how far the results had come, and how long each of
/// their files was then. A run that resumes cuts the files back to that, and goes on from there.
class progress_file {
public:
  /// `request` has the job as it was read, and `folder` need not exist yet.
  progress_file(const inference_job& request, const std::filesystem::path& folder);

  /// Reads what an earlier run has stored. False if it stored nothing. Throws `input_error` if that
  /// was another job, or if its model, input or results have changed.
  bool load();

  /// Drops what that run wrote after its last record.
  void cut_back_results() const;

  item_counts counts() const;
  json result_state() const { return stored_.value("results", json()); }
  bool is_complete() const { return stored_.value("complete", false); }

  void store(const result_files& results, const item_counts& counts, bool is_complete);

private:
  void check_sizes() const;

  std::filesystem::path folder_;
  json job_;
  json stored_ = json::object();
};

}  // namespace covey
