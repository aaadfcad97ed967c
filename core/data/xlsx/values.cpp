#include "core/data/xlsx/values.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

namespace covey::xlsx {
namespace {

namespace chrono = std::chrono;

std::string clock_text(chrono::seconds time) {
  const chrono::hh_mm_ss parts(time);
  return fmt::format("{}{:02}:{:02}:{:02}", parts.is_negative() ? "-" : "", parts.hours().count(),
                     parts.minutes().count(), parts.seconds().count());
}

chrono::sys_days day_zero(double days, date_system dates) {
  using namespace std::chrono_literals;
  if (dates == date_system::from_1904) return 1904y / 1 / 1;
  // Excel counts a 29 February 1900, as day 60.
  return days > 0 && days < 60 ? 1899y / 12 / 31 : 1899y / 12 / 30;
}

/// In `shape`, a 0 stands for any digit.
bool starts_like(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text.substr(0, shape.size()), shape, [](char letter, char wanted) {
    return wanted == '0' ? letter >= '0' && letter <= '9' : letter == wanted;
  });
}

/// The first section of a format's code in lower case, without its literals, colours and locale.
/// A [ stands for a unit that counts on past its clock's end, as in [h]:mm.
std::string symbols_of(std::string_view code) {
  std::string symbols;
  for (std::size_t at = 0; at < code.size() && code[at] != ';'; ++at) {
    const char letter = code[at];
    if (letter == '\\' || letter == '_' || letter == '*') {
      ++at;
    } else if (letter == '"' || letter == '[') {
      const auto end = std::min(code.find(letter == '"' ? '"' : ']', at + 1), code.size());
      if (letter == '[' && end > at + 1 && code.find_first_not_of("hmsHMS", at + 1) == end) {
        symbols += '[';
      }
      at = end;
    } else {
      symbols += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
  }
  return symbols;
}

constexpr std::size_t escape_size = 7;

std::optional<char32_t> leading_escape(std::string_view text) {
  if (text.size() < escape_size || !text.starts_with("_x") || text[6] != '_') return std::nullopt;
  std::uint16_t unit = 0;
  if (std::from_chars(&text[2], &text[6], unit, 16).ptr != &text[6]) return std::nullopt;
  return unit;
}

void append_character(std::string& text, char32_t character) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
  text.append(bytes.begin(), bytes.begin() + size);
}

}  // namespace

format_kind kind_of_built_in_format(std::uint32_t id) {
  const auto in = [id](std::uint32_t first, std::uint32_t last) {
    return id >= first && id <= last;
  };
  // 27 to 36 and 50 to 58 are East Asian, and 71 to 81 are Thai.
  if (id == 22 || id == 77) return format_kind::date_and_time;
  if (id == 46 || id == 79) return format_kind::duration;
  if (in(18, 21) || in(32, 33) || in(45, 47) || in(75, 80)) return format_kind::time;
  if (in(14, 17) || in(27, 36) || in(50, 58) || in(71, 81)) return format_kind::date;
  return format_kind::number;
}

format_kind kind_of_format(std::string_view code) {
  const auto symbols = symbols_of(code);
  const auto first = [&](std::string_view any) { return symbols.find_first_of(any); };
  const auto has = [&](std::string_view any) { return first(any) != std::string::npos; };
  if (has("[")) return format_kind::duration;
  if (first("0#?") <= first("ymdhs")) return format_kind::number;
  // Beside hours or seconds, an m is minutes.
  if (!has("hs")) return format_kind::date;
  return has("yd") ? format_kind::date_and_time : format_kind::time;
}

cell_value number_value(double number, format_kind kind, date_system dates) {
  constexpr double most_days = 3e6;  // Beyond the year 9999.
  const auto plain = [&] { return cell_value{fmt::to_string(number), true}; };
  if (kind == format_kind::number || !(std::abs(number) < most_days)) return plain();

  const chrono::seconds elapsed(std::llround(number * 86400));
  if (kind == format_kind::duration) return {clock_text(elapsed)};
  const auto days = chrono::floor<chrono::days>(elapsed);
  const auto time = elapsed - days;
  const bool lacks_day = dates == date_system::from_1900 && days.count() == 0;
  if (kind == format_kind::time || lacks_day) return {clock_text(time)};

  const chrono::year_month_day date(day_zero(static_cast<double>(days.count()), dates) + days);
  const int year(date.year());
  if (year < 1 || year > 9999) return plain();
  auto text = fmt::format("{:04}-{:02}-{:02}", year, static_cast<unsigned>(date.month()),
                          static_cast<unsigned>(date.day()));
  if (kind == format_kind::date_and_time || time.count() != 0) text += ' ' + clock_text(time);
  return {text, true};
}

cell_value iso_date_value(std::string_view text, format_kind kind) {
  if (starts_like(text, "00:00:00")) return {std::string(text.substr(0, 8))};
  if (starts_like(text, "T00:00:00")) return {std::string(text.substr(1, 8))};
  if (!starts_like(text, "0000-00-00")) return {std::string(text)};
  std::string time = "00:00:00";
  if (starts_like(text.substr(10), "T00:00:00")) {
    time = text.substr(11, 8);
  } else if (starts_like(text.substr(10), "T00:00")) {
    time.replace(0, 5, text.substr(11, 5));
  }
  if (kind == format_kind::time) return {time};
  const std::string date(text.substr(0, 10));
  const bool has_time = kind == format_kind::date_and_time || time != "00:00:00";
  return {has_time ? date + ' ' + time : date, true};
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (auto at = text.find("_x"); at != text.npos; at = text.find("_x")) {
    plain += text.substr(0, at);
    text.remove_prefix(at);
    const auto unit = leading_escape(text);
    text.remove_prefix(unit ? escape_size : 1);
    char32_t character = unit.value_or('_');
    const auto low = leading_escape(text).value_or(0);
    if ((character & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00) {
      character = 0x10000 + ((character & 0x3ff) << 10) + (low & 0x3ff);
      text.remove_prefix(escape_size);
    } else if ((character & 0xf800) == 0xd800) {
      character = U'\ufffd';
    }
    append_character(plain, character);
  }
  plain += text;
  return plain;
}

}  // namespace covey::xlsx
