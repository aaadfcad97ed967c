#pragma once

#include <boost/algorithm/string/replace.hpp>
#include <string>
#include <string_view>

namespace covey {

/// A cell in quotes. One that a spreadsheet would run as a formula gets an apostrophe first.
inline std::string csv_text(const std::string& text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0;
  return (is_formula ? "\"'" : "\"") + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

}  // namespace covey
