#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace covey {

/// Passes a text file, gzipped or not, to `use` as UTF-8, in pieces of whole characters, until that
/// returns false. Every line ends in "\n". A byte order mark overrules `encoding`, and an empty one
/// is UTF-8. Bytes that are not of the encoding are an `input_error` that names the line.
void read_text(const std::filesystem::path& file, const std::string& encoding,
               const std::function<bool(std::string_view)>& use);

}  // namespace covey
