#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/data/options.hpp"
#include "core/data/table/rows.hpp"

namespace covey {

/// One way to take a file's rows.
struct row_source {
  std::filesystem::path file;
  std::string encoding;
  char separator = ',';
  std::string sheet;  ///< Empty unless the file is a workbook.

  /// Passes over blank rows.
  void read(bool is_strict, const row_sink& use) const;
};

struct table_header {
  row_source source;
  std::uint64_t line = 0;
  std::vector<std::string> names;
  std::optional<std::size_t> label_column;  ///< Unset if the table is read without labels.
  std::vector<std::size_t> features;
  std::vector<std::size_t> identifying;  ///< Without labels: the other columns, but for a target.
  std::vector<std::string> warnings;
};

/// Finds the header among the first rows, and chooses the columns. Throws `input_error`.
table_header read_header(const std::filesystem::path& file, const data_options& options);

/// The places of the names that are spelt as `name`, or else that differ from it only in case and
/// spaces.
std::vector<std::size_t> columns_named(std::span<const std::string> names, const std::string& name);

}  // namespace covey
