#include "core/data/table/planning.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "core/data/table/spelling.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

/// Categories that cover less of a column than this are a few repeats among identifiers or texts.
constexpr double least_coverage = 0.25;

/// One column, at each site that has it.
using site_columns = std::vector<std::pair<std::string, const column_summary*>>;

std::vector<site_columns> match_columns(std::span<const site_summary> sites) {
  std::vector<site_columns> all;
  std::map<std::string, std::size_t> places;
  for (const auto& [site, table] : sites) {
    for (const auto& column : table->columns) {
      auto [known, is_new] = places.try_emplace(folded(column.name), all.size());
      // Names of one letter may differ in case alone.
      if (!is_new && all[known->second].back().first == site)
        std::tie(known, is_new) = places.try_emplace(column.name + ' ', all.size());
      (is_new ? all.emplace_back() : all[known->second]).emplace_back(site, &column);
    }
  }
  return all;
}

/// Whether a site's column can be read as that type, which another site has found.
bool can_be(const column_summary& column, column_type type, bool with_numbers) {
  if (column.filled == 0 || column.type == type) return true;
  if (type == column_type::boolean) return column.is_binary;
  if (type == column_type::category)
    return column.type == column_type::boolean ||
           (column.type == column_type::number && with_numbers);
  return type == column_type::number && column.is_numeric;
}

std::optional<column_type> common_type(const site_columns& columns) {
  const bool with_numbers =
      std::ranges::any_of(columns, [](auto& each) { return each.second->has_numbers; });
  for (const auto type :
       {column_type::boolean, column_type::number, column_type::date, column_type::category}) {
    if (std::ranges::any_of(
            columns,
            [&](auto& each) { return each.second->filled > 0 && each.second->type == type; }) &&
        std::ranges::all_of(columns,
                            [&](auto& each) { return can_be(*each.second, type, with_numbers); }))
      return type;
  }
  return {};
}

/// Returns the share of the cells that the categories cover.
double choose_categories(const site_columns& columns, column_plan& plan) {
  struct category {
    std::uint64_t rows = 0;
    std::set<std::string> spellings;
  };
  std::map<std::string, category> by_key;
  std::uint64_t filled = 0;
  for (const auto& [site, column] : columns) {
    if (column->type != column_type::number) filled += column->filled;
    for (const auto& [spelling, rows] : column->spellings) {
      auto& known = by_key[category_key(spelling)];
      known.rows += rows;
      known.spellings.insert(spelling);
    }
  }
  std::vector<std::pair<std::string, category>> chosen(by_key.begin(), by_key.end());
  std::ranges::stable_sort(chosen, std::greater(), [](auto& each) { return each.second.rows; });
  chosen.resize(std::min(chosen.size(), most_categories));
  std::uint64_t covered = 0;
  for (const auto& [key, each] : chosen) {
    plan.categories.emplace_back(each.spellings.begin(), each.spellings.end());
    covered += each.rows;
  }
  return static_cast<double>(covered) / static_cast<double>(std::max<std::uint64_t>(filled, 1));
}

void choose_scale(const site_columns& columns, column_plan& plan) {
  moments values;
  bool is_complete = true;
  for (const auto& [site, column] : columns) {
    values += column->values;
    is_complete = is_complete && column->values.count == column->filled;
  }
  plan.mean = static_cast<float>(values.mean);
  // Below this, a spread is the rounding of the float32 that carries the value.
  const bool varies = values.deviation() > 1e-7 * std::abs(values.mean) + 1e-30;
  if (varies) plan.factor = static_cast<float>(1 / values.deviation());
  if (!varies && is_complete) plan.factor = 0;
}

class planner {
public:
  planner(std::span<const site_summary> sites, const table_options& options)
      : sites_(sites), options_(options) {}

  void add(const site_columns& columns) {
    column_plan plan{columns.front().second->name};
    const auto stated = stated_type_of(plan.name, options_);
    std::uint64_t missing = 0;
    for (const auto& [site, column] : columns) missing += column->missing;
    const auto any = [&](auto test) {
      return std::ranges::any_of(columns,
                                 [&](auto& each) { return std::invoke(test, *each.second); });
    };
    const bool is_numeric = !any([](auto& column) { return !column.is_numeric; });

    if (stated == column_type::ignore) {
      plan.left_out = "the job says so";
    } else if (any(&column_summary::is_identifier)) {
      plan.left_out = "it is an identifier";
    } else if (!any([](auto& column) { return column.filled > 0; })) {
      plan.left_out = "it is empty";
    } else {
      treat(columns, stated, plan);
    }
    if (plan.left_out.empty()) {
      plan.flags_missing = missing > 0 || columns.size() < sites_.size();
      result_.plan.is_matrix = result_.plan.is_matrix && is_numeric;
      check(columns, stated.has_value());
      if (plan.type == column_type::number && !stated) compare_units(columns);
      if (plan.type == column_type::category && !stated) compare_categories(columns);
    } else {
      const bool keeps_place = is_numeric && missing == 0 && columns.size() == sites_.size();
      plan = {
          plan.name,    keeps_place ? column_type::number : column_type::ignore, 0, 0, false, {},
          plan.left_out};
      if (stated != column_type::ignore)
        result_.warnings.push_back(
            fmt::format("column \"{}\" is left out, since {}; data.types overrules that", plan.name,
                        plan.left_out));
    }
    result_.plan.columns.push_back(std::move(plan));
    result_.missing.push_back(missing);
  }

  planned_table finish() {
    auto& columns = result_.plan.columns;
    for (auto& column : columns) {
      if (!column.left_out.empty() && !result_.plan.is_matrix) column.type = column_type::ignore;
    }
    for (const auto& stated : options_.types) {
      if (std::ranges::any_of(
              columns, [&](auto& column) { return folded(column.name) == folded(stated.column); }))
        continue;
      result_.problems.push_back(
          fmt::format("data.types names \"{}\", but no site has such a feature", stated.column));
    }
    if (std::ranges::none_of(columns, [](auto& column) { return column.left_out.empty(); })) {
      result_.problems.emplace_back(
          "every column is left out; state the types of the features in data.types");
    }
    return std::move(result_);
  }

private:
  void treat(const site_columns& columns, std::optional<column_type> stated, column_plan& plan) {
    const auto type = stated ? stated : common_type(columns);
    plan.type = type.value_or(columns.front().second->type);
    if (!type) {
      std::vector<std::string> findings;
      for (const auto& [site, column] : columns) {
        if (column->filled > 0)
          findings.push_back(fmt::format("a {} at {}", name_of(column->type), site));
      }
      result_.problems.push_back(
          fmt::format("column \"{}\" is {}; write it alike, or state its type in data.types",
                      plan.name, fmt::join(findings, ", ")));
    } else if (plan.has_value()) {
      choose_scale(columns, plan);
    } else if (const auto coverage = choose_categories(columns, plan);
               plan.categories.empty() || (coverage < least_coverage && !stated)) {
      plan.left_out =
          fmt::format("few of its values come {} times or more, as in an identifier or free text",
                      options_.min_category_rows);
    }
  }

  void check(const site_columns& columns, bool is_stated) {
    for (const auto& [site, column] : columns) {
      if (!column->problem.empty()) result_.problems.push_back(column->problem);
      if (!column->warning.empty()) result_.warnings.push_back(column->warning);
    }
    std::vector<std::string> lacking;
    for (const auto& each : sites_) {
      if (std::ranges::count(columns, each.site, &site_columns::value_type::first) == 0)
        lacking.push_back(each.site);
    }
    if (lacking.empty() || is_stated) return;
    result_.problems.push_back(fmt::format(
        "column \"{}\" of {} is not at {}; rename it, or name it in data.ignore, or state its type "
        "in data.types to take it as missing there",
        columns.front().second->name, columns.front().first, fmt::join(lacking, " or ")));
  }

  void compare_categories(const site_columns& columns) {
    std::set<std::string> seen;
    for (const auto& [site, column] : columns) {
      const auto is_new = [&](auto& each) { return !seen.contains(category_key(each.spelling)); };
      if (!seen.empty() && column->spellings.size() > 1 &&
          std::ranges::all_of(column->spellings, is_new)) {
        result_.warnings.push_back(
            fmt::format("in column \"{}\", {} shares no category with the nodes before it; if it "
                        "has other words for theirs, spell them alike",
                        column->name, site));
      }
      for (const auto& each : column->spellings) seen.insert(category_key(each.spelling));
    }
  }

  /// Scaling would flatten the column at every site but the one with the largest unit.
  void compare_units(site_columns columns) {
    constexpr std::uint64_t fewest_rows = 20;
    constexpr double unusual_ratio = 10;
    constexpr double ruinous_ratio = 300;
    const auto size = [](const auto& each) {
      return std::hypot(each.second->values.mean, each.second->values.deviation());
    };
    std::erase_if(columns, [&](auto& each) {
      return each.second->values.count < fewest_rows || each.second->is_binary;
    });
    if (columns.empty()) return;
    const auto [least, most] = std::ranges::minmax(columns, {}, size);
    if (size(most) <= unusual_ratio * size(least)) return;
    (size(most) > ruinous_ratio * size(least) ? result_.problems : result_.warnings)
        .push_back(
            fmt::format("column \"{}\" is typically {:.3g} at {}, but {:.3g} at {}; if one has "
                        "other units, convert it, and otherwise state its type in data.types",
                        most.second->name, size(most), most.first, size(least), least.first));
  }

  std::span<const site_summary> sites_;
  const table_options& options_;
  planned_table result_{{.is_matrix = true}};
};

}  // namespace

planned_table plan_table(std::span<const site_summary> sites, const table_options& options,
                         bool is_regression) {
  planner columns(sites, options);
  for (const auto& each : match_columns(sites)) columns.add(each);
  auto result = columns.finish();
  moments targets;
  for (const auto& site : sites) targets += site.table->targets;
  result.plan.target = sites.front().table->target;
  if (is_regression && targets.deviation() > 0) {
    result.plan.target_mean = static_cast<float>(targets.mean);
    result.plan.target_scale = static_cast<float>(targets.deviation());
  }
  return result;
}

}  // namespace covey
