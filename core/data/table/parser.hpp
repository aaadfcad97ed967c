#pragma once

#include <future>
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
  /// The first `features` columns are features, and with `has_label` the last is the label.
  table_parser(std::string origin, std::vector<wanted_column> columns, std::size_t features,
               bool has_label);

  /// Cells that the row lacks are missing.
  void add(const source_row& row);

  /// Only a table with labels is summarised.
  parsed_table finish(const table_options& options, char separator);

private:
  struct text_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using dictionary = std::unordered_map<std::string, cell, text_hash, std::equal_to<>>;

  void store_block();
  cell parse_other(std::size_t column, source_cell given, std::uint64_t line);
  cell parse(std::size_t column, source_cell given, std::uint64_t line);
  std::optional<cell> parse_value(std::size_t column, source_cell given, std::uint64_t line);
  cell keep_text(std::size_t column, std::string_view text);

  std::vector<wanted_column> wanted_;
  parsed_table table_;
  std::vector<column_evidence> evidence_;
  std::vector<dictionary> known_;
  std::vector<std::int16_t> recent_;  ///< For each column, words' indices by a quick hash, or -1.
  std::vector<cell> block_;
  std::size_t filled_ = 0;
  std::vector<cell> stored_block_;
  summariser summary_;
  byte_spool cells_;
  byte_spool labels_;
  byte_spool texts_;
  std::int64_t text_bytes_ = 0;
  std::size_t word_bytes_ = 0;
  std::future<void>
      storing_;  ///< Writes and sums up `stored_block_`. It ends before the rest does.
};

}  // namespace covey
