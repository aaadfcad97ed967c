#pragma once

#include <span>
#include "apps/job/inference_keys.hpp"
#include "apps/pipeline/output_files.hpp"
#include "apps/pipeline/prediction_file.hpp"
#include "core/formats/append_file.hpp"

namespace covey {

/// Writes results as they come: each output and the list of items in the run's folder, and JSON
/// lines or a CSV file wherever the job wants them. A live source has no end, so it gets the lines
/// only.
class result_files {
public:
  /// `request` must outlive this. Throws `input_error` if an output file cannot be used.
  /// `state` is null, or that of an earlier run, whose files have been cut back to their sizes
  /// then.
  result_files(const inference_job& request, std::filesystem::path folder, const json& state);

  void add(std::span<const item_result> results);

  json state() const;

  /// Every file that it has written or will append to.
  std::vector<std::filesystem::path> all_files() const;

  /// Returns the files that hold results.
  std::vector<std::filesystem::path> finish();

private:
  void add_to_folder(const item_result& result);
  void add_lines(const item_result& result);

  const inference_job& request_;
  std::filesystem::path folder_;
  std::vector<output_files> outputs_;
  bool is_regular_ = true;  ///< So far, each row of the input has had one row in each first file.
  std::string item_lines_;  ///< For items.jsonl, once the rows that they name are written.
  std::optional<append_file> lines_;
  std::optional<prediction_file> predictions_;
};

}  // namespace covey
