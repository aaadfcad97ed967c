#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

namespace covey {

struct csv_row {
  std::span<const std::string> cells;  ///< Without quotes, or spaces at their ends.
  std::uint64_t line = 0;              ///< Where it starts, from 1.
};

/// Passes each row that is not blank to `use`, until it returns false. A misplaced quote is an
/// `input_error` where reading is `strict`.
void read_rows(const std::filesystem::path& file, char separator, bool strict,
               const std::function<bool(const csv_row&)>& use);

}  // namespace covey
