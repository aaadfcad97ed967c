#pragma once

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

std::string iso_date(std::int32_t days);

/// By `truth_spellings`.
std::optional<bool> read_truth(std::string_view text);

/// By `missing_spellings`.
bool is_missing(std::string_view text);

/// Whether it means "no value" among numbers or dates, though it may be a category among words.
bool is_placeholder(std::string_view text);

/// The same for the spellings of one category: "New York" and "new york ", or "3" and "3.0".
std::string category_key(std::string_view text);

/// Without spaces, tabs and no-break spaces at its ends.
std::string_view trimmed(std::string_view text);

}  // namespace covey
