#include "core/data/readers/text_file.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "core/data/input_file.hpp"
#include "core/error.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

constexpr std::size_t bytes_at_once = 1 << 16;
constexpr std::size_t max_character_bytes = 4;

void unify_line_ends(std::u32string& text, bool& after_return) {
  std::size_t kept = 0;
  for (const auto code : text) {
    if (std::exchange(after_return, code == U'\r') && code == U'\n') continue;
    text[kept++] = code == U'\r' ? U'\n' : code;
  }
  text.resize(kept);
}

}  // namespace

void read_text(const std::filesystem::path& file,
               const std::function<bool(std::u32string_view)>& use) {
  input_file input(file);
  const char* encoding = nullptr;
  std::string pending;
  std::uint64_t line = 1;
  bool after_return = false;
  for (bool more = true; more;) {
    const auto bytes = input.read(bytes_at_once);
    more = !bytes.empty();
    pending.append(bytes.begin(), bytes.end());
    std::string_view rest = pending;
    if (encoding == nullptr) encoding = take_byte_order_mark(rest);
    auto text = take_characters(rest, encoding);
    pending.erase(0, pending.size() - rest.size());  // The next read may complete a character.
    unify_line_ends(text, after_return);

    const auto zero = text.find(U'\0');
    line += std::ranges::count(std::u32string_view(text).substr(0, zero), U'\n');
    if (zero != text.npos || pending.size() >= (more ? max_character_bytes : 1)) {
      throw input_error("{}:{}: this is not UTF-8 text; save the file as UTF-8", file.string(),
                        line);
    }
    if (!use(text)) return;
  }
  input.skip_rest();
}

}  // namespace covey
