#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace covey {

/// Reads a user's file, which is UTF-8 or UTF-16 with a byte order mark, and returns it as UTF-8.
/// `kind`, such as "JSON", names the expected format in messages. Throws `input_error`, also
/// for a file of more than `limit` bytes.
std::string read_text_file(const std::string& file, std::string_view kind,
                           std::size_t limit = SIZE_MAX);
/// The same for an open one, which messages call `file`.
std::string read_text_stream(std::istream& stream, const std::string& file, std::string_view kind,
                             std::size_t limit = SIZE_MAX);

}  // namespace covey
