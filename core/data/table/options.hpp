#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/formats/table_plan.hpp"

namespace covey {

/// What a table's file does not say about itself. An empty entry is not stated.
struct table_dialect {
  std::string encoding;
  std::string sheet;
  std::string decimal;     ///< "." or ",".
  std::string date_order;  ///< "dmy" or "mdy".

  /// With the entries that `own` states in place of these.
  table_dialect overruled_by(const table_dialect& own) const {
    const auto either = [&](auto entry) {
      return (own.*entry).empty() ? this->*entry : own.*entry;
    };
    return {either(&table_dialect::encoding), either(&table_dialect::sheet),
            either(&table_dialect::decimal), either(&table_dialect::date_order)};
  }

  bool operator==(const table_dialect&) const = default;
};

struct stated_type {
  std::string column;
  column_type type = column_type::number;

  bool operator==(const stated_type&) const = default;
};

struct table_options {
  /// Columns are encoded by a plan. Otherwise they must all be numbers, and pass as they are.
  bool is_prepared = false;
  table_dialect dialect;
  std::vector<stated_type> types;
  std::uint32_t min_category_rows = 5;  ///< Fewer rows are in no aggregate that leaves a site.
  table_plan plan;                      ///< Empty until the sites have agreed on one.

  bool operator==(const table_options&) const = default;
  bool empty() const { return *this == table_options{}; }
};

}  // namespace covey
