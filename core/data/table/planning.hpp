#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/data/table/summary.hpp"

namespace covey {

struct site_summary {
  std::string site;  ///< For messages.
  const table_summary* table = nullptr;
};

struct planned_table {
  table_plan plan;  ///< It has every column, but is of use only without problems.
  std::vector<std::uint64_t> missing;  ///< Cells, by the plan's columns.
  std::vector<std::string> problems;
  std::vector<std::string> warnings;
};

/// Decides each column's treatment from the sites' aggregates. Columns are matched by name, apart
/// from letter case and spaces, and keep the order of the first site that has them.
planned_table plan_table(std::span<const site_summary> sites, const table_options& options,
                         bool is_regression);

}  // namespace covey
