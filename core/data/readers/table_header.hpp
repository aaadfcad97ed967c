#pragma once

#include <filesystem>
#include <span>

#include "core/data/options.hpp"

namespace covey {

struct table_header {
  char separator = ',';
  std::uint64_t line = 0;
  std::vector<std::string> names;
  std::optional<std::size_t> label_column;  ///< Unset if the table is read without labels.
  std::vector<std::size_t> features;
  std::vector<std::string> warnings;
};

/// Finds the header among the first rows, and chooses the columns. Throws `input_error`.
table_header read_header(const std::filesystem::path& file, const data_options& options);

/// The places of the names that are spelt as `name`, or else that differ from it only in case.
std::vector<std::size_t> columns_named(std::span<const std::string> names, const std::string& name);

}  // namespace covey
