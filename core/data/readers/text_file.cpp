#include "core/data/readers/text_file.hpp"

#include <algorithm>
#include <future>
#include <optional>
#include <utility>

#include "core/data/input_file.hpp"
#include "core/error.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

constexpr std::size_t bytes_at_once = 1 << 18;
constexpr std::size_t max_character_bytes = 4;

class text_decoder {
public:
  text_decoder(const std::filesystem::path& file, std::string encoding)
      : file_(file), input_(file), encoding_(encoding.empty() ? "UTF-8" : std::move(encoding)) {}

  /// Unset at the end.
  std::optional<std::string> next() {
    const auto bytes = input_.read(bytes_at_once);
    pending_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    std::string_view rest = pending_;
    if (std::exchange(at_start_, false)) {
      const auto* marked = take_byte_order_mark(rest);
      if (rest.size() < pending_.size()) encoding_ = marked;
    }
    auto text = take_utf8(rest, encoding_);
    pending_.erase(0, pending_.size() - rest.size());  // The next read may complete a character.
    unify_line_ends(text);
    const auto zero = text.find('\0');
    for (auto end = text.find('\n'); end < zero; end = text.find('\n', end + 1)) ++line_;
    if (zero != text.npos)
      throw input_error("{}:{}: it has a zero byte, so it is not {} text; save the file as UTF-8",
                        file_.string(), line_, encoding_);
    if (pending_.size() >= (bytes.empty() ? 1 : max_character_bytes)) {
      throw input_error(
          R"({}:{}: this is not {} text; save the file as UTF-8, or state a table's data.encoding, or its node's --encoding, such as "windows-1252" for Excel's CSV)",
          file_.string(), line_, encoding_);
    }
    if (!bytes.empty()) return text;
    input_.skip_rest();
    return {};
  }

private:
  void unify_line_ends(std::string& text) {
    if (!after_return_ && text.find('\r') == text.npos) return;
    std::size_t kept = 0;
    for (const auto letter : text) {
      if (std::exchange(after_return_, letter == '\r') && letter == '\n') continue;
      text[kept++] = letter == '\r' ? '\n' : letter;
    }
    text.resize(kept);
  }

  std::filesystem::path file_;
  input_file input_;
  std::string encoding_;
  std::string pending_;
  std::uint64_t line_ = 1;
  bool at_start_ = true;
  bool after_return_ = false;
};

}  // namespace

void read_text(const std::filesystem::path& file, const std::string& encoding,
               const std::function<bool(std::string_view)>& use) {
  text_decoder decoder(file, encoding);
  for (auto text = decoder.next(); text;) {
    auto ahead = std::async(std::launch::async, &text_decoder::next, &decoder);
    if (!use(*text)) return;
    text = ahead.get();
  }
}

}  // namespace covey
