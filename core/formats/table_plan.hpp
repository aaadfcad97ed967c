#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace covey {

enum class column_type : std::uint8_t { number, category, boolean, date, ignore };
inline constexpr std::array<std::string_view, 5> column_type_names{"number", "category", "boolean",
                                                                   "date", "ignore"};

inline std::string_view name_of(column_type type) {
  return column_type_names.at(static_cast<std::size_t>(type));
}

/// What stands for no value, in any letter case.
inline constexpr std::array<std::string_view, 7> missing_spellings{"",     "?",   "na",  "n/a",
                                                                   "#n/a", "nan", "null"};
/// False and true in turn, in any letter case.
inline constexpr std::array<std::string_view, 22> truth_spellings{
    "false", "true", "no",  "yes",  "n",    "y",    "f",  "t",      "0",    "1",     "0.0",
    "1.0",   "non",  "oui", "faux", "vrai", "nein", "ja", "falsch", "wahr", "falso", "verdadero"};

/// How one column of a table becomes features.
struct column_plan {
  std::string name;
  column_type type = column_type::number;
  /// A number, a truth value or a date's days since 1970 becomes (value - mean) * factor, and a
  /// missing one 0.
  float mean = 0;
  float factor = 1;
  bool flags_missing = false;  ///< It has one more feature, which is 1 where the cell is missing.
  /// The spellings of each category, which has a feature of its own. Any other value sets none.
  std::vector<std::vector<std::string>> categories;
  /// Why the model does not read it. Such a number keeps its place in a matrix, with a factor of 0.
  std::string left_out;

  bool has_value() const { return type != column_type::category && type != column_type::ignore; }
  bool operator==(const column_plan&) const = default;
};

/// How a table's rows become a network's input. The features are the values in the columns' order,
/// then their flags, and then each column's categories, followed by its flag.
struct table_plan {
  std::vector<column_plan> columns;
  /// The exported model takes one array of numbers. Otherwise it has an input for each column.
  bool is_matrix = false;
  std::string target;
  /// For a regression, the network predicts (target - target_mean) / target_scale.
  float target_mean = 0;
  float target_scale = 1;

  bool empty() const { return columns.empty(); }

  std::size_t features() const {
    std::size_t count = 0;
    for (const auto& column : columns) {
      count +=
          column.categories.size() + (column.has_value() ? 1 : 0) + (column.flags_missing ? 1 : 0);
    }
    return count;
  }

  bool operator==(const table_plan&) const = default;
};

}  // namespace covey
