#pragma once

#include <string>
#include <vector>

#include "apps/json.hpp"
#include "core/data/table/planning.hpp"

namespace covey {

/// For each column its `name`, `type`, `missing` cells, `categories` and `treatment`.
json columns_json(const planned_table& table);

/// The same as an aligned table.
std::vector<std::string> column_lines(const planned_table& table);

}  // namespace covey
