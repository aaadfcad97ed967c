#pragma once

#include <string>
#include <string_view>

namespace covey {

/// Removes a leading byte order mark, and returns the encoding that it names. Text without one is
/// UTF-8.
const char* take_byte_order_mark(std::string_view& bytes);

/// Decodes `bytes` up to the first character that is invalid or cut short, and leaves in them what
/// was not decoded.
std::u32string take_characters(std::string_view& bytes, const char* encoding = "UTF-8");

std::string to_utf8(std::u32string_view text);

}  // namespace covey
