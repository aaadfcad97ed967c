#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The rows of a table's file, as UTF-8 text. Each reader passes them in order to a sink, until that
// returns false, and throws an `input_error` that names the file and the cause.
namespace covey {

struct source_cell {
  std::string_view text;  ///< Empty if the cell is. It may have spaces at its ends.
  /// The file stores a number, a date or a truth value. The text is then as in 1234.5, 1e-07,
  /// 2024-03-01, 2024-03-01 14:30:00, True or False, whatever the file's language.
  bool is_typed = false;
};

struct source_row {
  std::span<const source_cell> cells;  ///< They last until the sink returns.
  std::uint64_t line = 0;              ///< Where it starts, from 1.
};

using row_sink = std::function<bool(const source_row&)>;

struct csv_form {
  std::string encoding;  ///< Empty for UTF-8. A byte order mark overrules it.
  char separator = ',';
  bool is_strict = true;  ///< A misplaced quote is an error.
};

void read_csv_rows(const std::filesystem::path& file, const csv_form& form, const row_sink& use);

/// The worksheets of an .xlsx file that are not hidden, in its order.
std::vector<std::string> sheets_of(const std::filesystem::path& file);

/// A row's line is its number in the sheet. It may lack the empty cells at its end.
void read_sheet_rows(const std::filesystem::path& file, const std::string& sheet,
                     const row_sink& use);

/// The first row has the columns' names.
void read_parquet_rows(const std::filesystem::path& file, const row_sink& use);

}  // namespace covey
