#include "core/data/table/spelling.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cfloat>
#include <charconv>
#include <chrono>
#include <cmath>
#include <utility>

#include "core/formats/folder.hpp"
#include "core/formats/table_plan.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

using word_list = std::initializer_list<std::string_view>;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_letter(char letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; }

bool take_prefix(std::string_view& text, word_list words) {
  const auto* found =
      std::ranges::find_if(words, [&](auto word) { return text.starts_with(word); });
  if (found != words.end()) text.remove_prefix(found->size());
  return found != words.end();
}

bool take_suffix(std::string_view& text, word_list words) {
  const auto* found = std::ranges::find_if(words, [&](auto word) { return text.ends_with(word); });
  if (found != words.end()) text.remove_suffix(found->size());
  return found != words.end();
}

std::string_view take_while(std::string_view& text, auto belongs) {
  const auto run = text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
  text.remove_prefix(run.size());
  return run;
}

/// Removes the separators from groups such as 1,234,567, 1 234 or India's 12,34,567. Returns the
/// decimal mark that they imply, or 0.
char join_groups(std::string_view& text, std::string& digits) {
  auto rest = text;
  std::string joined(take_while(rest, is_digit));
  digits = joined;
  text = rest;
  if (joined.empty() || joined.size() > 3 || joined[0] == '0') return 0;
  for (const std::string_view separator : {",", ".", " ", "'", "\u2019", "\u00a0", "\u202f"}) {
    std::size_t groups = 0;
    std::size_t last = 0;
    for (; take_prefix(rest, {separator}); ++groups) {
      const auto group = take_while(rest, is_digit);
      last = group.size();
      if (last != 3 && (last != 2 || separator != ",")) return 0;
      joined += group;
    }
    if (groups == 0) continue;
    const char mark = separator == "," ? '.' : separator == "." ? ',' : '\0';
    if (last != 3 || (mark != 0 && groups == 1 && !rest.starts_with(mark))) return 0;
    digits = joined;
    text = rest;
    return mark;
  }
  return 0;
}

std::optional<written_number> unsigned_number(std::string_view text) {
  if (text.empty() || !(is_digit(text[0]) || text[0] == '.' || text[0] == ',')) return {};
  if (const auto number = short_number(text)) return number;
  thread_local std::string digits;
  written_number number{HUGE_VAL, join_groups(text, digits)};
  if (text.starts_with('.') || text.starts_with(',')) {
    number.mark = text[0];
    digits += '.';
    text.remove_prefix(1);
  }
  digits += text;
  const auto* end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, number.value).ptr != end || !(number.value <= FLT_MAX))
    return {};
  return number;
}

/// From 1, or 0 if the word is not the name of a month or its first three letters or more.
unsigned month_named(std::string_view word) {
  constexpr std::array<std::string_view, 12> names{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
  if (word.size() < 3 || is_digit(word[0])) return 0;
  const auto start = lower_case(word);
  const auto* found =
      std::ranges::find_if(names, [&](auto name) { return name.starts_with(start); });
  return found == names.end() ? 0 : found - names.begin() + 1;
}

/// Zero unless it has digits alone.
unsigned whole_number(std::string_view text) {
  unsigned number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

bool is_time_of_day(std::string_view text) {
  return take_prefix(text, {"T", ", ", " "}) && !take_while(text, is_digit).empty() &&
         text.starts_with(':');
}

}  // namespace

std::optional<written_number> read_number(std::string_view text) {
  if (const auto number = short_number(text)) return number;
  // The digits and signs of East Asian keyboards.
  if (const auto narrow = text.find("\xef\xbc") != text.npos ? folded(text) : "";
      !narrow.empty() && narrow != text)
    return read_number(narrow);
  const word_list minus{"-", "\u2212"};
  bool is_negative = take_prefix(text, minus);
  if (!is_negative) take_prefix(text, {"+"});
  if (!is_negative && text.size() > 2 && text.front() == '(' &&
      text.back() == ')') {  // As accountants write it.
    is_negative = true;
    text = text.substr(1, text.size() - 2);
  }
  bool is_share = false;
  if (!text.empty() && !(is_digit(text.front()) && is_digit(text.back()))) {
    const word_list currencies{"$", "€", "£", "¥"};
    is_share = take_suffix(text, {"%"});
    if (is_share || take_prefix(text, currencies) || take_suffix(text, currencies))
      text = trimmed(text);
    is_negative = is_negative || take_prefix(text, minus);
  }
  auto number = unsigned_number(text);
  if (!number) return {};
  if (is_negative) number->value = -number->value;
  if (is_share) number->value /= std::exchange(number->is_ambiguous, false) ? 100'000 : 100;
  return number;
}

std::optional<written_date> read_date(std::string_view text) {
  std::array<std::string_view, 3> parts;
  std::string_view separator;
  for (auto& part : parts) {
    if (&part != parts.data())
      separator = take_while(
          text, [](char c) { return c == '-' || c == '/' || c == '.' || c == ',' || c == ' '; });
    part = take_while(text, !text.empty() && is_digit(text[0]) ? is_digit : is_letter);
    if (part.empty() || (is_digit(part[0]) ? part.size() > 4 : month_named(part) == 0)) return {};
  }
  if ((!text.empty() && !is_time_of_day(text)) || !is_digit(parts[2][0])) return {};

  const auto [first, second, third] = parts;
  const auto named = std::max(month_named(first), month_named(second));
  if (named == 0 && (separator == " " || separator.starts_with(','))) return {};
  written_date date{.has_points = separator.starts_with('.')};
  if (first.size() == 4 && is_digit(first[0])) {
    date.day_first = date.month_first = days_since_1970(
        whole_number(first), named > 0 ? named : whole_number(second), whole_number(third));
  } else if (third.size() == 2 || third.size() == 4) {
    auto year = whole_number(third);
    date.has_short_year = third.size() == 2;
    if (date.has_short_year) year += year < 50 ? 2000 : 1900;
    const auto a = whole_number(first);
    const auto b = whole_number(second);
    date.day_first = named > 0 ? days_since_1970(year, named, a + b) : days_since_1970(year, b, a);
    date.month_first = named > 0 ? date.day_first : days_since_1970(year, a, b);
  }
  return date.day_first || date.month_first ? std::optional(date) : std::nullopt;
}

std::optional<std::int32_t> days_since_1970(unsigned year, unsigned month, unsigned day) {
  namespace chrono = std::chrono;
  if (month > 12 || day > 31) return {};
  const chrono::year_month_day date{chrono::year(static_cast<int>(year)), chrono::month(month),
                                    chrono::day(day)};
  if (!date.ok()) return {};
  return static_cast<std::int32_t>(chrono::sys_days(date).time_since_epoch().count());
}

std::string iso_date(std::int32_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

std::optional<bool> read_truth(std::string_view text) {
  const auto* found = std::ranges::find(truth_spellings, lower_case(text));
  if (found == truth_spellings.end()) return {};
  return (found - truth_spellings.begin()) % 2 == 1;
}

std::optional<bool> read_true_or_false(std::string_view text) {
  const auto word = lower_case(text);
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

bool is_missing(std::string_view text) {
  return text.size() <= 4 && std::ranges::count(missing_spellings, lower_case(text)) > 0;
}

bool is_placeholder(std::string_view text) {
  constexpr std::array spellings{"-",    "--",  "\u2013", "\u2014",  ".",      "none",
                                 "<na>", "nat", "n.a.",   "unknown", "missing"};
  return std::ranges::count(spellings, lower_case(text)) > 0;
}

std::string category_key(std::string_view text) {
  auto whole = text;
  if (take_suffix(whole, {".0", ",0"}) && std::ranges::all_of(whole, is_digit)) text = whole;
  return folded(text);
}

std::string_view without_spaces(std::string_view text) {
  const word_list spaces{" ", "\t", "\u00a0"};
  while (take_prefix(text, spaces) || take_suffix(text, spaces)) continue;
  return text;
}

}  // namespace covey
