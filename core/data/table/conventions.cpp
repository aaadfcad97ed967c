#include "core/data/table/conventions.hpp"

#include <fmt/format.h>
#include <set>

#include "core/error.hpp"

namespace covey {

cell column_evidence::note(const written_date& date, std::string_view text, std::uint64_t line) {
  has_short_years_ |= date.has_short_year;
  const auto days = date.day_first.value_or(date.month_first.value_or(0));
  if (date.day_first == date.month_first) return {cell_kind::date, days};
  if (date.day_first && date.month_first) {
    order_.note(date.has_points, true, text, line);
    return cell::either_date(days, *date.month_first);
  }
  order_.note(date.day_first.has_value(), false, text, line);
  return {cell_kind::date, days};
}

std::optional<bool> column_evidence::choice::shown() const {
  if ((sure[0].line > 0) == (sure[1].line > 0)) return {};
  return sure[0].line > 0;
}

void column_evidence::settle(std::span<const column_evidence> evidence,
                             const table_dialect& dialect, char separator, parsed_table& table) {
  const auto by_file = [&](choice column_evidence::*which, const std::string& stated,
                           std::string_view first) -> std::optional<bool> {
    std::set<bool> shown;
    for (const auto& each : evidence) {
      if (const auto one = (each.*which).shown()) shown.insert(*one);
    }
    if (shown.size() == 1) return *shown.begin();
    return stated.empty() ? std::nullopt : std::optional(stated == first);
  };
  const auto has_points = by_file(&column_evidence::decimal_, dialect.decimal, ".");
  const auto is_day_first = by_file(&column_evidence::order_, dialect.date_order, "dmy");

  for (std::size_t at = 0; at < evidence.size(); ++at) {
    auto& column = table.columns[at];
    const auto decide = [&](const choice& seen, std::optional<bool> otherwise, const char* contrast,
                            const char* doubt) {
      const auto complain = [&](const example& cell, const std::string& what) {
        column.problem = fmt::format("{}:{}: ambiguous: in column \"{}\", {} {}", table.origin,
                                     cell.line, column.name, private_cell(cell.text), what);
      };
      if (seen.sure[0].line > 0 && seen.sure[1].line > 0) {
        complain(seen.sure[1],
                 fmt::format("and {} on line {} {}; write them alike",
                             private_cell(seen.sure[0].text), seen.sure[0].line, contrast));
      } else if (!seen.shown() && !otherwise && seen.any_open().line > 0) {
        complain(seen.any_open(), doubt);
      }
      return seen.shown().value_or(otherwise.value_or(true));
    };
    const auto& decimal = evidence[at].decimal_;
    const auto& order = evidence[at].order_;
    // Commas between cells go with decimal points, and semicolons with decimal commas.
    auto points = has_points;
    if (!points && separator == ',' && decimal.only_open(0)) points = true;
    if (!points && separator == ';' && decimal.only_open(1)) points = false;
    column.decimal_mark =
        decide(decimal, points, "have different decimal marks",
               R"(may have decimals or thousands; set data.decimal to "." or ",")")
            ? '.'
            : ',';
    column.is_day_first = decide(
        order,
        order.only_open(0) && dialect.date_order != "mdy" ? std::optional(true) : is_day_first,
        "have day and month in different orders",
        R"(may begin with the day or the month; set data.date_order to "dmy" or "mdy")");
    column.has_short_years = evidence[at].has_short_years_;
  }
}

}  // namespace covey
