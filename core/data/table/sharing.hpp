#pragma once

#include <optional>
#include <string>

#include "core/data/table/parsed_table.hpp"

namespace covey {

// A coordinator keeps a large table's cells in a file without a name. The workers that it starts
// open that file through /proc, so the table is parsed once.

/// Makes the table one that this process's children can find by `key`, while it lives.
void offer_to_children(const parsed_table& table, const std::string& key);

std::optional<parsed_table> offered_by_parent(const std::string& key);

}  // namespace covey
