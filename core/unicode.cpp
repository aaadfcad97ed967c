#include "core/unicode.hpp"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <system_error>
#include <utility>

namespace covey {
namespace {

/// iconv's name for `char32_t`. Unlike "UTF-32", it is built into the C library and loads no
/// module.
constexpr auto code_points = "WCHAR_T";

template <class Char>
std::basic_string<Char> convert(std::string_view& bytes, const char* from, const char* to) {
  auto* opened = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1)
    throw std::system_error(errno, std::generic_category(), std::string("cannot decode ") + from);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::basic_string<Char> text;
  std::array<Char, 4096> piece;
  for (bool full = true; full && !bytes.empty();) {
    auto* in = const_cast<char*>(bytes.data());
    auto* out = reinterpret_cast<char*>(piece.data());
    auto left = bytes.size();
    auto room = sizeof piece;
    full = iconv(opened, &in, &left, &out, &room) == SIZE_MAX && errno == E2BIG;
    bytes = {in, left};
    text.append(piece.data(), piece.size() - room / sizeof(Char));
  }
  return text;
}

}  // namespace

const char* take_byte_order_mark(std::string_view& bytes) {
  constexpr std::pair<std::string_view, const char*> marks[]{
      {"\xef\xbb\xbf", "UTF-8"}, {"\xff\xfe", "UTF-16LE"}, {"\xfe\xff", "UTF-16BE"}};
  for (const auto& [mark, encoding] : marks) {
    if (!bytes.starts_with(mark)) continue;
    bytes.remove_prefix(mark.size());
    return encoding;
  }
  return "UTF-8";
}

std::u32string take_characters(std::string_view& bytes, const char* encoding) {
  return convert<char32_t>(bytes, encoding, code_points);
}

std::string to_utf8(std::u32string_view text) {
  std::string_view bytes(reinterpret_cast<const char*>(text.data()), sizeof text[0] * text.size());
  return convert<char>(bytes, code_points, "UTF-8");
}

}  // namespace covey
