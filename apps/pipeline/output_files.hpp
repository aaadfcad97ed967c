#pragma once

#include <map>
#include <optional>

#include "apps/json.hpp"
#include "core/formats/npy_writer.hpp"

namespace covey {

/// The files of one of a model's outputs: STEM.npy for the rows that are shaped as the first were,
/// another array for each other shape, and STEM.jsonl for what is no array of numbers.
class output_files {
public:
  /// Goes on from an earlier `state`, or if that is null, throws `input_error` if the files exist.
  output_files(std::filesystem::path stem, const json& state);

  struct place {
    std::filesystem::path file;
    std::int64_t row = 0;
    std::int64_t rows = 0;
    bool is_first_file = true;
  };

  place add_array(const tensor_value& value);
  /// Writes a line for each of `rows`.
  place add_lines(const std::vector<json>& rows);

  /// Until then, arrays may be only in memory.
  void flush();

  json state() const;

  /// Every file that it has written.
  std::vector<std::filesystem::path> all_files() const;

  /// The first array and the lines, if there are any.
  std::vector<std::filesystem::path> files() const;

private:
  std::filesystem::path path_for(std::string_view ending) const {
    return stem_.string() + std::string(ending);
  }

  std::filesystem::path stem_;
  std::map<std::pair<element_type, tensor_shape>, npy_writer>
      arrays_;  ///< By a row's type and shape.
  std::int64_t lines_ = 0;
};

}  // namespace covey
