#include "apps/text_file.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/error.hpp"

namespace covey {

std::string read_text_file(const std::string& file, std::string_view kind) {
  std::error_code unreadable;
  if (std::filesystem::is_directory(file, unreadable)) {
    throw input_error("{} is a folder, not a {} file", file, kind);
  }
  std::ifstream stream(file, std::ios::binary);
  if (!stream) {
    throw input_error("cannot read {}: {}", file, std::generic_category().message(errno));
  }
  std::ostringstream buffer;
  buffer << stream.rdbuf();
  auto text = buffer.str();
  // A parser would take a zero byte for the end of the file.
  const auto zero = text.find('\0');
  const bool wide = zero < 2 && text.size() > 3 && text[zero + 2] == 0 && text[1 - zero] != 0;
  if (wide || text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw input_error("{} is UTF-16 text; save it as UTF-8", file);
  }
  if (zero != std::string::npos) throw input_error("{} is binary, not {} text", file, kind);
  return text;
}

}  // namespace covey
