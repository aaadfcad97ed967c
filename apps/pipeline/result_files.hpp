#pragma once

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
  result_files(const inference_job& request, std::filesystem::path folder);

  void add(const item_result& result);

  /// Returns the files that hold results.
  std::vector<std::filesystem::path> finish();

private:
  void add_to_folder(const item_result& result);
  void add_lines(const item_result& result);

  const inference_job& request_;
  std::filesystem::path folder_;
  std::vector<output_files> outputs_;
  bool is_regular_ = true;  ///< So far, each row of the input has had one row in each first file.
  std::optional<append_file> lines_;
  std::optional<prediction_file> predictions_;
};

}  // namespace covey
