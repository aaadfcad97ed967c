#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace covey {

/// Reads a table's numbers, with decimal points or commas, and records if a mark is ambiguous.
class cell_numbers {
public:
  /// Empty for text. May be NaN or infinite.
  std::optional<float> parse(std::string_view cell, std::uint64_t line);

  /// Throws `input_error` if a mark that was taken as decimal may separate thousands.
  void check(const std::string& file, char separator) const;

private:
  struct mark_use {
    std::uint64_t line = 0;  ///< Of the first use; zero before it.
    std::string example;
    bool surely_decimal = false;
  };

  mark_use point_;
  mark_use comma_;
};

/// True for cells such as "2,250.25", "$5" and "12%", which are not read as numbers.
bool resembles_number(std::string_view cell);

/// True for an empty cell, and for "NA", "NaN", "null", "?" and the like.
bool is_missing(std::string_view cell);

}  // namespace covey
