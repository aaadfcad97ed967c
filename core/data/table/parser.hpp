#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/data/stored_data.hpp"
#include "core/data/table/conventions.hpp"
#include "core/data/table/rows.hpp"

namespace covey {

struct wanted_column {
  std::size_t place = 0;  ///< In a row of the source.
  std::string name;
  bool is_text = false;  ///< Its numbers and dates keep their spelling.
};

/// Turns rows into a `parsed_table` in one pass, in bounded memory.
class table_parser {
public:
  table_parser(std::string origin, std::vector<wanted_column> columns);

  /// Cells that the row lacks are missing.
  void add(const source_row& row);

  /// Its `features`, `has_label` and `summary` are the caller's to fill in.
  parsed_table finish(const table_dialect& dialect, char separator);

private:
  struct text_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using dictionary = std::unordered_map<std::string, cell, text_hash, std::equal_to<>>;

  cell parse(std::size_t column, source_cell given, std::uint64_t line);
  std::optional<cell> parse_value(std::size_t column, source_cell given, std::uint64_t line);
  cell keep_text(std::size_t column, std::string_view text);

  std::vector<wanted_column> wanted_;
  parsed_table table_;
  std::vector<column_evidence> evidence_;
  std::vector<dictionary> known_;
  std::vector<cell> row_;
  byte_spool cells_;
  byte_spool texts_;
  std::int64_t text_bytes_ = 0;
  std::size_t word_bytes_ = 0;
};

}  // namespace covey
