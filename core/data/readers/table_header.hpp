#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace covey {

struct table_header {
  char separator = ',';
  std::uint64_t line = 0;
  std::vector<std::string> names;
  std::size_t label_column = 0;
};

/// The first row that names the label column, in any letter case, with the separator that shows it.
/// An empty `target` stands for the usual names. Throws `input_error`.
table_header find_header(const std::filesystem::path& file, const std::string& target);

}  // namespace covey
