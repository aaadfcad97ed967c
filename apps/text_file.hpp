#pragma once

#include <string>
#include <string_view>

namespace covey {

/// Reads a user's file, which is UTF-8 or UTF-16 with a byte order mark, and returns it as UTF-8.
/// `kind`, such as "JSON", names the expected format in messages. Throws `input_error`.
std::string read_text_file(const std::string& file, std::string_view kind);

}  // namespace covey
