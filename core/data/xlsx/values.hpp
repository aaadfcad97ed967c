#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// How a workbook spells numbers, dates and text.
namespace covey::xlsx {

/// A date is stored as a number of days, and only its cell's format tells it from a number.
enum class format_kind : std::uint8_t { number, date, date_and_time, time, duration };

enum class date_system : std::uint8_t { from_1900, from_1904 };

struct cell_value {
  std::string text;
  bool is_typed = false;
};

/// Nothing unless the whole text is one such number.
template <class Number>
std::optional<Number> parsed(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

format_kind kind_of_built_in_format(std::uint32_t id);

/// Takes a format's code, such as `dd.mm.yyyy` or `0.0 "days"`.
format_kind kind_of_format(std::string_view code);

cell_value number_value(double number, format_kind kind, date_system dates);

/// For a date, a time or both in ISO 8601. Anything else stays text.
cell_value iso_date_value(std::string_view text, format_kind kind);

/// Replaces each _xHHHH_ with that UTF-16 unit's character.
std::string unescaped(std::string_view text);

}  // namespace covey::xlsx
