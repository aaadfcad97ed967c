#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "apps/job/inference_keys.hpp"
#include "apps/json.hpp"
#include "apps/pipeline/predictions.hpp"
#include "core/formats/append_file.hpp"

namespace covey {

/// A CSV file with a row for each of the input's: what identifies it, `prediction`, and
/// `probability_CLASS` for each class. A row that failed has only what identifies it.
class prediction_file {
public:
  /// Throws `input_error` if the model gives no scores, and `std::system_error`.
  prediction_file(const inference_job& request, const std::filesystem::path& file,
                  const json& state);

  /// To go on from, in place of null.
  json state() const;

  void add(const item_result& result);

  /// Writes what has waited for a result that never came.
  void finish();

private:
  std::vector<std::string> identity_of(const input_item& facts, std::uint32_t row) const;
  void write_header(const predictions& first);

  prediction_reader reader_;
  append_file file_;
  std::optional<std::vector<std::string>> identifying_;  ///< The first item's columns of that kind.
  std::size_t answers_ = 0;           ///< Cells after those. Zero until the header is written.
  std::vector<std::string> waiting_;  ///< Failed rows from before that.
};

}  // namespace covey
