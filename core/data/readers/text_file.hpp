#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace covey {

/// Passes a text file, gzipped or not, to `use` in pieces until that returns false. Every line ends
/// in "\n". The file is UTF-8, or UTF-16 with a byte order mark; anything else is an `input_error`
/// that names the line.
void read_text(const std::filesystem::path& file,
               const std::function<bool(std::u32string_view)>& use);

}  // namespace covey
