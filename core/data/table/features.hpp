#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/data/table/parsed_table.hpp"

namespace covey {

/// Reads the cells of one column as its plan says. The table and the plan must outlive it.
class column_reader {
public:
  /// Without a `place` among the table's columns, every cell is missing.
  column_reader(const parsed_table& table, std::optional<std::size_t> place,
                const column_plan& plan);

  const column_plan& plan() const { return *plan_; }

  /// A number, a truth value or days since 1970. NaN for a cell that is missing or of another type.
  double value(std::span<const cell> row) const;

  /// The index of the cell's category. Unset for one that the plan lacks, and for a missing cell.
  std::optional<std::size_t> category(std::span<const cell> row) const;

  /// Among values, a placeholder such as "-" is missing too.
  bool is_missing(std::span<const cell> row) const;

  std::string text(std::span<const cell> row) const {
    return place_ ? table_->text_of(*place_, row[*place_]) : "";
  }

private:
  double meaning_of(const std::string& text) const;
  double meaning_of(cell text) const;

  const parsed_table* table_;
  std::optional<std::size_t> place_;
  const column_plan* plan_;
  std::map<std::string, std::size_t> categories_;  ///< By `category_key`.
  std::vector<double> words_;                      ///< Each one's value or category, or NaN.
};

/// A reader for each of the plan's columns that has features. Throws `input_error` for all the
/// columns that are ambiguous, or that the table lacks and the options do not name.
std::vector<column_reader> readers_for(const parsed_table& table, const table_options& options);

/// Fills `out` with `table_plan::features` values.
void encode_row(std::span<const column_reader> columns, std::span<const cell> row,
                std::span<float> out);

/// For a table without a plan: true and false are 1 and 0.
void read_plain_row(const parsed_table& table, std::uint64_t index, std::span<float> out);

/// Throws `input_error` for the first feature that `read_plain_row` cannot take.
void require_plain_numbers(const parsed_table& table);

}  // namespace covey
