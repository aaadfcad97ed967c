#include "core/unicode.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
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

bool is_ascii(std::string_view bytes) {
  std::uint64_t all = 0;
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    all |= word;
  }
  for (const auto byte : bytes) all |= static_cast<unsigned char>(byte);
  return (all & 0x8080'8080'8080'8080) == 0;
}

std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* bytes = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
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

std::string take_utf8(std::string_view& bytes, const std::string& encoding) {
  // iconv would take longer over ASCII than parsing it does.
  if (encoding == "UTF-8" && is_ascii(bytes)) return std::string(std::exchange(bytes, {}));
  return convert<char>(bytes, encoding.c_str(), "UTF-8");
}

bool is_known_encoding(const std::string& encoding) try {
  std::string_view nothing;
  return take_utf8(nothing, encoding).empty();
} catch (const std::system_error&) {
  return false;
}

std::string to_utf8(std::u32string_view text) {
  std::string_view bytes(reinterpret_cast<const char*>(text.data()), sizeof text[0] * text.size());
  return convert<char>(bytes, code_points, "UTF-8");
}

std::string composed(std::string_view text) { return mapped(text, 0); }

std::string folded(std::string_view text) {
  auto plain = mapped(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  std::erase_if(plain,
                [](char letter) { return letter == ' ' || letter == '\t' || letter == '\n'; });
  return plain;
}

bool is_one_character(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }) == 1;
}

std::optional<std::pair<std::string, std::string>> confusable_pair(
    std::span<const std::string> names) {
  std::map<std::string, std::string> spellings;
  for (const auto& name : names) {
    const auto whole = composed(name);
    const auto [other, is_new] =
        spellings.emplace(is_one_character(whole) ? whole : folded(name), name);
    if (!is_new) return std::pair(other->second, name);
  }
  return std::nullopt;
}

}  // namespace covey
