#include "apps/run/column_report.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "apps/plain_text.hpp"
#include "core/data/table/spelling.hpp"

namespace covey {
namespace {

std::vector<std::string> category_names(const column_plan& column) {
  std::vector<std::string> names(column.categories.size());
  std::ranges::transform(column.categories, names.begin(),
                         [](auto& spellings) { return spellings.at(0); });
  return names;
}

std::string treatment_of(const column_plan& column) {
  if (!column.left_out.empty()) return "left out: " + column.left_out;
  const std::string gaps = !column.flags_missing ? ""
                           : column.has_value()  ? "; gaps get the mean, and a flag"
                                                 : "; gaps get a flag";
  if (column.type == column_type::category) {
    constexpr std::size_t most_shown = 5;
    auto names = category_names(column);
    if (names.size() > most_shown) names[most_shown] = "...";
    names.resize(std::min(names.size(), most_shown + 1));
    return fmt::format("one-hot over {}: {}{}", column.categories.size(), fmt::join(names, ", "),
                       gaps);
  }
  if (column.factor == 0) return "the same in every row" + gaps;
  if (column.type == column_type::boolean)
    return fmt::format("0 or 1, scaled: {:.0f}% are true{}", 100 * column.mean, gaps);
  if (column.type == column_type::number)
    return fmt::format("scaled: mean {:.4g}, deviation {:.4g}{}", column.mean, 1 / column.factor,
                       gaps);
  return fmt::format("whole days, scaled: mean {}, deviation {:.0f}{}",
                     iso_date(static_cast<std::int32_t>(column.mean)), 1 / column.factor, gaps);
}

}  // namespace

json columns_json(const planned_table& table) {
  auto all = json::array();
  for (const auto& column : table.plan.columns) {
    all.push_back({{"name", column.name},
                   {"type", name_of(column.left_out.empty() ? column.type : column_type::ignore)},
                   {"missing", table.missing.at(all.size())},
                   {"categories", category_names(column)},
                   {"treatment", treatment_of(column)}});
  }
  return all;
}

std::vector<std::string> column_lines(const planned_table& table) {
  constexpr std::size_t widest = 32;
  std::size_t width = std::string_view("Column").size();
  for (const auto& column : table.plan.columns)
    width = std::max(width, std::min(column.name.size(), widest));
  const auto line = [&](const std::string& name, const std::string& type,
                        const std::string& missing, const std::string& treatment) {
    return fmt::format("{:<{}}  {:<8}  {:>9}  {}", name, width, type, missing, treatment);
  };
  std::vector lines{line("Column", "Type", "Missing", "Treatment")};
  for (const auto& column : columns_json(table)) {
    lines.push_back(line(column.at("name"), column.at("type"),
                         format_count(column.at("missing").get<std::uint64_t>()),
                         column.at("treatment")));
  }
  return lines;
}

}  // namespace covey
