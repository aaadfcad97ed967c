#include "core/data/readers/table_header.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/data/readers/csv_rows.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {
namespace {

constexpr int most_rows_above = 50;
constexpr std::size_t most_names_shown = 20;

std::vector<std::size_t> columns_named(std::span<const std::string> cells,
                                       const std::string& name) {
  const bool exact = std::ranges::count(cells, name) > 0;
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (exact ? cells[i] == name : lower_case(cells[i]) == lower_case(name)) found.push_back(i);
  }
  return found;
}

std::vector<std::size_t> label_columns(std::span<const std::string> cells,
                                       const std::string& target) {
  if (!target.empty()) return columns_named(cells, target);
  if (auto found = columns_named(cells, "label"); !found.empty()) return found;
  auto found = columns_named(cells, "target");
  for (const auto column : columns_named(cells, "class")) found.push_back(column);
  // Beside a column "z", a column "y" is a coordinate and not the label.
  const bool has_z = !columns_named(cells, "z").empty();
  return found.empty() && !has_z ? columns_named(cells, "y") : found;
}

std::size_t filled(std::span<const std::string> cells) {
  return cells.size() - static_cast<std::size_t>(std::ranges::count_if(cells, &std::string::empty));
}

}  // namespace

table_header find_header(const std::filesystem::path& file, const std::string& target) {
  table_header best;
  std::vector<std::string> widest;
  for (const char separator : {',', ';', '\t', '|'}) {
    int rows = 0;
    read_rows(file, separator, false, [&](const csv_row& row) {
      if (filled(row.cells) > filled(widest)) widest.assign(row.cells.begin(), row.cells.end());
      const auto labels = label_columns(row.cells, target);
      // A title may hold the label's name too, but has fewer cells than the header.
      if (!labels.empty() && filled(row.cells) > std::max<std::size_t>(filled(best.names), 1)) {
        best = {separator, row.line, {row.cells.begin(), row.cells.end()}, labels.front()};
      }
      return ++rows <= most_rows_above;
    });
  }
  if (widest.empty()) throw input_error("{}: the table is empty", file.string());
  if (best.line == 0) {
    widest.resize(std::min(widest.size(), most_names_shown));
    throw input_error(
        "{}: no header with a column \"{}\" and some features; set data.target to one of: {}",
        file.string(), target.empty() ? "label" : target, fmt::join(widest, ", "));
  }
  if (const auto labels = label_columns(best.names, target); labels.size() > 1) {
    throw input_error(
        "{}:{}: ambiguous: the label may be column {} (\"{}\") or {} (\"{}\"); set data.target to "
        "a name that only one has",
        file.string(), best.line, labels[0] + 1, best.names[labels[0]], labels[1] + 1,
        best.names[labels[1]]);
  }
  return best;
}

}  // namespace covey
