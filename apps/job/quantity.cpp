#include "apps/job/quantity.hpp"

#include <charconv>
#include <cmath>
#include <map>

namespace covey {
namespace {

using unit_table = std::map<std::string_view, double>;

/// Takes the leading number off `text`, and the blanks after it.
std::optional<double> take_number(std::string_view& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  text = {end, text.end()};
  while (text.starts_with(' ')) text.remove_prefix(1);
  return number;
}

}  // namespace

std::optional<double> parse_bytes_per_second(std::string_view text) {
  static const unit_table prefixes{{"k", 1e3}, {"K", 1e3}, {"m", 1e6},
                                   {"M", 1e6}, {"g", 1e9}, {"G", 1e9}};
  static const unit_table units{
      {"bit", 0.125}, {"bit/s", 0.125}, {"bps", 0.125}, {"b/s", 0.125}, {"B/s", 1}};
  auto rate = take_number(text);
  if (!rate) return std::nullopt;
  if (const auto prefix = prefixes.find(text.substr(0, 1)); prefix != prefixes.end()) {
    *rate *= prefix->second;
    text.remove_prefix(1);
  }
  const auto unit = units.find(text);
  if (unit == units.end() || *rate * unit->second < 1250) return std::nullopt;
  return *rate * unit->second;
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
  static const unit_table units{{"B", 1},    {"kB", 1e3},     {"KB", 1e3},     {"MB", 1e6},
                                {"GB", 1e9}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}};
  const auto number = take_number(text);
  const auto unit = units.find(text);
  if (!number || unit == units.end()) return std::nullopt;
  const auto bytes = *number * unit->second;
  if (bytes < 1 || bytes > 1e18) return std::nullopt;
  return static_cast<std::uint64_t>(bytes);
}

std::optional<seconds> parse_latency(std::string_view text) {
  static const unit_table units{{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"µs", 1e-6}};
  const auto number = take_number(text);
  const auto unit = units.find(text);
  if (!number || unit == units.end() || *number * unit->second > 4) return std::nullopt;
  return seconds(*number * unit->second);
}

}  // namespace covey
