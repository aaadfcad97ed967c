#pragma once

#include <string>
#include <string_view>

namespace covey {

/// The whole of a user's text file. `kind`, such as "JSON", says what it should hold. Throws
/// `input_error` for a file that cannot be read, or that is UTF-16 or binary.
std::string read_text_file(const std::string& file, std::string_view kind);

}  // namespace covey
