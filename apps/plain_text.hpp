#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/units.hpp"

// Formats names and numbers for people to read.

namespace covey {

/// Replaces control characters, and bytes that are not UTF-8, by escapes such as `\x1b`.
std::string printable(std::string_view text);

std::string format_count(std::uint64_t count);
/// "1 step", "2,000 steps".
std::string format_count(std::uint64_t count, std::string_view noun);
std::string format_bytes(double bytes);
std::string format_bytes(std::integral auto bytes) {
  return format_bytes(static_cast<double>(bytes));
}
std::string format_time(seconds time);

}  // namespace covey
