#include "core/data/readers/text_file.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "core/data/input_file.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::size_t bytes_at_once = 1 << 16;

using converter = std::unique_ptr<void, int (*)(iconv_t)>;

/// Takes UTF-8's mark off; iconv takes off UTF-16's.
converter converter_for(std::string& start) {
  if (start.starts_with("\xef\xbb\xbf")) start.erase(0, 3);
  const bool wide = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
  auto* opened = iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8");
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw std::system_error(errno, std::generic_category(), "iconv");
  }
  return {opened, iconv_close};
}

void unify_line_ends(std::string& text, bool& after_return) {
  std::size_t kept = 0;
  for (const char letter : text) {
    if (std::exchange(after_return, letter == '\r') && letter == '\n') continue;
    text[kept++] = letter == '\r' ? '\n' : letter;
  }
  text.resize(kept);
}

}  // namespace

void read_text(const std::filesystem::path& file,
               const std::function<bool(std::string_view)>& use) {
  input_file input(file);
  converter to_utf8(nullptr, iconv_close);
  std::string pending;
  std::string text;
  std::uint64_t line = 1;
  bool after_return = false;
  for (bool more = true; more;) {
    const auto bytes = input.read(bytes_at_once);
    more = !bytes.empty();
    pending.append(bytes.begin(), bytes.end());
    if (!to_utf8) to_utf8 = converter_for(pending);

    text.resize(2 * pending.size());
    auto* from = pending.data();
    auto* to = text.data();
    auto left = pending.size();
    auto room = text.size();
    iconv(to_utf8.get(), &from, &left, &to, &room);
    const bool invalid = left > 0 && (errno == EILSEQ || !more);
    pending.erase(0, pending.size() - left);
    text.resize(text.size() - room);
    unify_line_ends(text, after_return);

    const auto zero = text.find('\0');
    line += std::ranges::count(std::string_view(text).substr(0, zero), '\n');
    if (invalid || zero != std::string::npos) {
      throw input_error("{}:{}: this is not UTF-8 text; save the file as UTF-8", file.string(),
                        line);
    }
    if (!use(text)) return;
  }
  input.skip_rest();
}

}  // namespace covey
