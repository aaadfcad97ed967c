#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/data/table/cell.hpp"
#include "core/data/table/options.hpp"
#include "core/moments.hpp"

namespace covey {

struct parsed_table;
struct table_column;

inline constexpr std::size_t most_categories = 100;

struct spelling_count {
  std::string spelling;
  std::uint64_t rows = 0;
};

/// What a site tells of one column. It quotes no cell but the names of common categories.
struct column_summary {
  std::string name;
  column_type type = column_type::number;  ///< As the job states it, or as most cells are.
  std::uint64_t filled = 0;                ///< Cells of that type.
  std::uint64_t missing = 0;               ///< With the cells of another type.
  moments values;                          ///< Empty if there are too few to tell of.
  std::vector<spelling_count> spellings;   ///< Of the commonest categories.
  bool has_numbers = false;                ///< Among its categories.
  bool is_binary = false;                  ///< Every value is 0 or 1.
  bool is_numeric = false;                 ///< Its values are spelt as numbers, true or false.
  bool is_identifier = false;
  std::string problem;  ///< Why it cannot be read.
  std::string warning;
};

struct table_summary {
  std::vector<column_summary> columns;
  std::string target;
  moments targets;

  bool empty() const { return columns.empty(); }
};

/// Sums up a table's cells while they are parsed, before its conventions are settled.
class summariser {
public:
  explicit summariser(const std::vector<table_column>& columns);
  ~summariser();

  /// Whole rows, as `parsed_table::cells` has them.
  void add(std::span<const cell> rows);

  table_summary finish(const parsed_table& table, const table_options& options);

private:
  class tally;
  std::vector<tally> tallies_;
};

/// The type that the options state for the column of that name.
std::optional<column_type> stated_type_of(const std::string& column, const table_options& options);

}  // namespace covey
