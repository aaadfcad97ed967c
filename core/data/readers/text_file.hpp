#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace covey {

/// Shows `use` a text file, gzipped or not, in pieces of whole UTF-8 characters, until it returns
/// false. Every line ends in "\n". The file is UTF-8, or UTF-16 with a byte order mark; anything
/// else is an `input_error` that names the line.
void read_text(const std::filesystem::path& file, const std::function<bool(std::string_view)>& use);

}  // namespace covey
