#include "apps/text_file.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "core/error.hpp"
#include "core/unicode.hpp"

namespace covey {

std::string read_text_file(const std::string& file, std::string_view kind, std::size_t limit) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(file, unreadable)) {
    throw input_error("{} is a folder, not a {} file", file, kind);
  }
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    throw input_error("cannot read {}: {}", file, std::generic_category().message(errno));
  }
  return read_text_stream(stream, file, kind, limit);
}

std::string read_text_stream(std::istream& stream, const std::string& file, std::string_view kind,
                             std::size_t limit) {
  std::string buffer;
  for (std::array<char, 1 << 16> piece{}; stream.read(piece.data(), piece.size()).gcount() > 0;) {
    buffer.append(piece.data(), stream.gcount());
    if (buffer.size() > limit) {
      throw input_error("{} is larger than {} MiB, the limit for such a {} file", file, limit >> 20,
                        kind);
    }
  }
  std::string_view bytes = buffer;
  const auto* encoding = take_byte_order_mark(bytes);
  auto text = to_utf8(take_characters(bytes, encoding));
  // A parser would take a zero byte for the end of the file.
  if (text.find('\0') != text.npos || bytes.find('\0') != bytes.npos) {
    throw input_error("{} is binary, not {} text; save it as UTF-8", file, kind);
  }
  if (!bytes.empty()) {
    throw input_error("{}:{}: this is not UTF-8 text; save the file as UTF-8", file,
                      1 + std::ranges::count(text, '\n'));
  }
  return text;
}

}  // namespace covey
