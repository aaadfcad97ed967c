#include "core/data/readers/cell_numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {
namespace {

constexpr std::string_view typeset_minus = "\u2212";

/// Whether the mark may separate thousands: true for 1,234, and false for 0,234 and 1,23.
bool may_be_thousands(std::string_view digits, std::size_t mark) {
  return mark >= 1 && mark <= 3 && digits[0] != '0' && digits.size() == mark + 4 &&
         digits.find_first_of("eE") == std::string_view::npos;
}

}  // namespace

std::optional<float> cell_numbers::parse(std::string_view cell, std::uint64_t line) {
  auto digits = cell;
  const bool negative = digits.starts_with('-') || digits.starts_with(typeset_minus);
  if (negative || digits.starts_with('+')) {
    digits.remove_prefix(digits.starts_with(typeset_minus) ? typeset_minus.size() : 1);
  }
  if (digits.empty() || digits.starts_with('-')) return {};
  const auto mark = static_cast<std::size_t>(
      std::ranges::find_if(digits, [](char c) { return c == '.' || c == ','; }) - digits.begin());
  const bool has_comma = mark < digits.size() && digits[mark] == ',';
  std::string with_point;
  if (has_comma) digits = with_point.assign(digits).replace(mark, 1, ".");

  double value = HUGE_VAL;
  if (std::from_chars(digits.begin(), digits.end(), value).ptr != digits.end()) return {};
  if (mark < digits.size()) {
    auto& use = has_comma ? comma_ : point_;
    if (use.line == 0) use = {line, std::string(cell)};
    use.surely_decimal = use.surely_decimal || !may_be_thousands(digits, mark);
  }
  return static_cast<float>(negative ? -value : value);
}

void cell_numbers::check(const std::string& file, char separator) const {
  if (point_.line != 0 && comma_.line != 0) {
    throw input_error(
        "{}:{}: ambiguous: {} has a comma, but {} on line {} has a point; write numbers "
        "with one decimal mark and no thousands separators",
        file, comma_.line, private_cell(comma_.example), private_cell(point_.example), point_.line);
  }
  // Commas between cells go with decimal points, and semicolons with decimal commas.
  const bool has_points = point_.line != 0;
  const auto& used = has_points ? point_ : comma_;
  if (used.line != 0 && !used.surely_decimal && separator != (has_points ? ',' : ';')) {
    throw input_error(
        "{}:{}: ambiguous: {} may have decimals or thousands; save the table with commas "
        "between cells, decimal points and no thousands separators",
        file, used.line, private_cell(used.example));
  }
}

bool resembles_number(std::string_view cell) {
  return cell.find_first_of("0123456789") != std::string_view::npos &&
         cell.find_first_not_of("0123456789.,' +-%$€£\u00a0\u202f") == std::string_view::npos;
}

bool is_missing(std::string_view cell) {
  constexpr std::array spellings{"", "?", "na", "n/a", "#n/a", "nan", "null"};
  return cell.size() <= 4 && std::ranges::count(spellings, lower_case(cell)) > 0;
}

}  // namespace covey
