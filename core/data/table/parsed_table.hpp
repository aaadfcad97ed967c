#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/data/table/cell.hpp"
#include "core/data/table/summary.hpp"
#include "core/formats/byte_store.hpp"

namespace covey {

struct table_column {
  std::string name;
  std::vector<std::string> words;
  bool has_values =
      false;  ///< Some cell was parsed as a number or a date, and so lost its spelling.
  char decimal_mark = '.';
  bool is_day_first = true;
  bool has_short_years = false;
  std::string problem;  ///< What stays ambiguous. Cells in it are marked by `private_cell`.
};

/// A table whose rows stay on disk. Immutable once it is read, so any thread may use it.
struct parsed_table {
  std::string origin;
  /// The features, and after them the label. Without labels, the columns that identify a row.
  std::vector<table_column> columns;
  std::size_t features = 0;
  bool has_label = false;
  std::uint64_t rows = 0;
  std::vector<std::string> warnings;
  table_summary summary;
  shared_store cells;   ///< For each row its cells, and its line as one more.
  shared_store labels;  ///< The label's cells once more.
  shared_store texts;

  /// Valid until this thread reads another row. No cell is of an unsettled kind.
  std::span<const cell> row(std::uint64_t index) const;

  /// Far quicker than `row` for each.
  void for_each_row(const std::function<void(std::span<const cell>)>& use) const;

  std::vector<cell> all_labels() const;

  /// "FILE:LINE".
  std::string place_of(std::span<const cell> row) const;

  /// A number or a date is in its plainest spelling.
  std::string text_of(std::size_t column, cell value) const;
};

}  // namespace covey
