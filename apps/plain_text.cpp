#include "apps/plain_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/unicode.hpp"

namespace covey {

std::string printable(std::string_view text) {
  const auto needs_escape = [](char32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code > 0x10ffff;
  };
  std::string result;
  while (!text.empty()) {
    auto window = text.substr(0, 64);  // What follows an escape is decoded again, so keep it short.
    const auto codes = take_characters(window);
    const auto plain = to_utf8({codes.begin(), std::ranges::find_if(codes, needs_escape)});
    result += plain.empty() ? fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0])) : plain;
    text.remove_prefix(std::max<std::size_t>(plain.size(), 1));
  }
  return result;
}

std::string format_count(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_bytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} B", bytes);
  for (const auto* unit : {"kB", "MB", "GB"}) {
    bytes /= 1000;
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
  }
  return fmt::format("{:.1f} TB", bytes / 1000);
}

std::string format_time(seconds time) {
  const auto count = time.count();
  if (count < 10) return fmt::format("{:.1f} s", count);
  if (count < 120) return fmt::format("{:.0f} s", count);
  return count < 7200 ? fmt::format("{:.0f} min", count / 60)
                      : fmt::format("{:.1f} h", count / 3600);
}

}  // namespace covey
