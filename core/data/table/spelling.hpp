#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace covey {

// What the text of one cell may mean. The text has no spaces at its ends.

struct written_number {
  double value = 0;
  char mark = 0;  ///< The decimal mark, "." or ",", that the spelling shows.
  /// `mark` may as well separate thousands, as in 1,234. `value` is then that whole number.
  bool is_ambiguous = false;
};

/// A minus and digits with at most one mark, which is nearly every number. Up to 15 digits and
/// their power of ten are exact doubles, so the quotient is rounded correctly.
[[gnu::always_inline]] inline std::optional<written_number> short_number(std::string_view text) {
  static constexpr std::array powers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                     1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  if (text.empty() || text.size() > powers.size()) return {};
  const std::size_t first = text[0] == '-' ? 1 : 0;
  std::int64_t digits = 0;
  const auto take_digits = [&](std::size_t at) {
    for (unsigned digit = 0; at < text.size() && (digit = text[at] - '0') < 10; ++at)
      digits = digits * 10 + digit;
    return at;
  };
  const auto point = take_digits(first);
  const auto sign = 1 - 2 * static_cast<std::int64_t>(first);
  if (point == text.size())
    return point > first ? std::optional(written_number{static_cast<double>(sign * digits)})
                         : std::nullopt;
  if ((text[point] != '.' && text[point] != ',') || take_digits(point + 1) < text.size() ||
      text.size() == first + 1)
    return {};
  const auto decimals = text.size() - point - 1;
  const bool is_ambiguous =
      decimals == 3 && point > first && point <= first + 3 && text[first] != '0';
  return written_number{static_cast<double>(sign * digits) / powers[is_ambiguous ? 0 : decimals],
                        text[point], is_ambiguous};
}

/// Takes either decimal mark, separators of thousands, a currency sign, and a per cent sign, which
/// divides by 100. Empty for a number that a float32 cannot hold.
std::optional<written_number> read_number(std::string_view text);

/// As days since 1970. A reading that the spelling does not allow is unset.
struct written_date {
  std::optional<std::int32_t> day_first;
  std::optional<std::int32_t> month_first;
  bool has_points = false;      ///< As in 3.4.2020, which no country reads month first.
  bool has_short_year = false;  ///< It is taken to lie from 1950 to 2049.
};

/// Takes ISO dates, numeric ones with the year last, and English names of months. A time of day
/// may follow, and is left out.
std::optional<written_date> read_date(std::string_view text);

/// Unset if there is no such day.
std::optional<std::int32_t> days_since_1970(unsigned year, unsigned month, unsigned day);

/// A spreadsheet's number for 1970-01-01. A date that has lost its format shows as such a number.
inline constexpr double serial_of_1970 = 25'569;

/// From 1927 to 2119. Other numbers, such as years, are not taken for dates.
inline bool is_serial_date(double number) { return number >= 10'000 && number <= 80'000; }

std::string iso_date(std::int32_t days);

/// By `truth_spellings`.
std::optional<bool> read_truth(std::string_view text);

/// Only those two words, which count as numbers too.
std::optional<bool> read_true_or_false(std::string_view text);

/// By `missing_spellings`.
bool is_missing(std::string_view text);

/// Whether it means "no value" among numbers or dates, though it may be a category among words.
bool is_placeholder(std::string_view text);

/// The same for the spellings of one category: "New York" and "new york ", or "3" and "3.0".
std::string category_key(std::string_view text);

/// Without spaces, tabs and no-break spaces at its ends.
std::string_view without_spaces(std::string_view text);

/// The same, and quick where there are none.
inline std::string_view trimmed(std::string_view text) {
  const auto is_visible = [](char letter) { return letter > ' ' && letter < '\x7f'; };
  return text.empty() || (is_visible(text.front()) && is_visible(text.back()))
             ? text
             : without_spaces(text);
}

}  // namespace covey
