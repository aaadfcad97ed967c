#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/units.hpp"

// Names and figures as people read them.

namespace covey {

/// With control characters, and bytes that are no UTF-8, as escapes.
std::string printable(std::string_view text);

/// Whether the byte is not the first of its letter, in UTF-8.
inline bool continues_letter(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0) == 0x80;
}

std::string format_count(std::uint64_t count);
/// "1 step", "2,000 steps".
std::string format_count(std::uint64_t count, std::string_view noun);
std::string format_bytes(double bytes);
std::string format_time(seconds time);

}  // namespace covey
