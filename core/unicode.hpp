#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace covey {

/// Removes a leading byte order mark, and returns the encoding that it names. Text without one is
/// UTF-8.
const char* take_byte_order_mark(std::string_view& bytes);

/// Decodes `bytes` up to the first character that is invalid or cut short, and leaves in them what
/// was not decoded.
std::u32string take_characters(std::string_view& bytes, const char* encoding = "UTF-8");

/// The same, as UTF-8.
std::string take_utf8(std::string_view& bytes, const std::string& encoding);

bool is_known_encoding(const std::string& encoding);

std::string to_utf8(std::u32string_view text);

/// The text in Unicode's composed form, NFC. Like the next, it leaves bytes that are no UTF-8
/// alone.
std::string composed(std::string_view text);

/// The text without what tells its spellings apart: letter case, spaces and Unicode forms.
std::string folded(std::string_view text);

bool is_one_character(std::string_view text);

/// The first two names that people would take for one. Single characters may differ in case.
std::optional<std::pair<std::string, std::string>> confusable_pair(
    std::span<const std::string> names);

}  // namespace covey
