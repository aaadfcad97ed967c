#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>

// What becomes of users' text inside an error's message.

namespace covey {

inline constexpr char cell_start = '\x02';
inline constexpr char cell_end = '\x03';

/// Marks text from a site's data for an `input_error`, so that only that site sees it.
inline std::string private_text(std::string text) {
  std::erase(text, cell_end);
  return cell_start + text + cell_end;
}

inline std::string private_cell(std::string_view cell) {
  return private_text(fmt::format("{:?}", cell));
}

inline std::string private_cell(float number) { return private_text(fmt::to_string(number)); }

inline std::string with_cells(std::string text) {
  std::erase_if(text, [](char letter) { return letter == cell_start || letter == cell_end; });
  return text;
}

inline std::string without_cells(std::string text) {
  for (auto start = text.find(cell_start); start != text.npos; start = text.find(cell_start)) {
    const auto end = std::min(text.find(cell_end, start), text.size());
    text.replace(start, end + 1 - start, "(shown only on that node)");
  }
  return text;
}

/// Keeps the start and the end of UTF-8 text that is longer than `most` bytes.
inline std::string elided(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  const auto character_at = [&](std::size_t at) {
    while (at > 0 && (text[at] & 0xc0) == 0x80) --at;
    return at;
  };
  return fmt::format("{}…{}", text.substr(0, character_at(most / 2)),
                     text.substr(character_at(text.size() - most / 4)));
}

/// A message may quote a key, a cell or a list of any length.
inline std::string shortened(std::string_view message) {
  constexpr std::size_t longest_word = 300;
  constexpr std::size_t longest_message = 1200;
  std::string text;
  while (!message.empty()) {
    const auto word = message.substr(0, std::min(message.find(' '), message.size()) + 1);
    text += elided(word, longest_word);
    message.remove_prefix(word.size());
  }
  return elided(text, longest_message);
}

}  // namespace covey
