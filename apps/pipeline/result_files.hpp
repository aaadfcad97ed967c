#pragma once

#include <deque>
#include <filesystem>
#include <fstream>
#include <vector>

#include "apps/job/inference_keys.hpp"
#include "core/formats/npy_writer.hpp"

namespace covey {

/// Writes results as they come: arrays and the list of items in the run's folder, and JSON lines
/// wherever the job wants them. A live source has no end, so it gets the lines only.
class result_files {
public:
  /// `request` must outlive this. Throws `input_error` if an output file cannot be used.
  result_files(const inference_job& request, std::filesystem::path folder);

  void add(const item_result& result);

  /// Returns the arrays' files.
  std::vector<std::filesystem::path> finish();

private:
  void add_to_arrays(const item_result& result);
  void add_line(const input_item& facts, std::uint64_t number,
                const std::vector<tensor_value>& outputs);

  const inference_job& request_;
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> array_files_;
  std::deque<npy_writer> arrays_;
  std::uint64_t rows_ = 0;
  std::ofstream items_;
  std::ofstream lines_;
};

}  // namespace covey
