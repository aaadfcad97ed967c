#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/data/format.hpp"
#include "core/data/readers/text_file.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

constexpr std::size_t default_length = 64;

std::optional<part_files> find_text(const std::filesystem::path& place, part_name part) {
  return find_file(place, part, {".txt", ".text"});
}

std::string_view first_character(std::string_view text) {
  return text.substr(0, std::max(std::countl_one(static_cast<unsigned char>(text[0])), 1));
}

/// Samples share no character: each has `length` of them as its input, and one more as a label.
stored_data read_characters(const part_files& files, const data_options& options) {
  stored_data data{.origin = files.paths[0].string(), .task = task_kind::next_token};
  std::unordered_map<std::uint32_t, std::size_t> numbers;
  byte_spool spool;
  std::vector<float> tokens;
  read_text(files.paths[0], [&](std::string_view text) {
    tokens.clear();
    while (!text.empty()) {
      const auto character = first_character(text);
      text.remove_prefix(character.size());
      std::uint32_t key = 0;
      for (const unsigned char byte : character) key = key << 8 | byte;
      const auto [known, is_new] = numbers.try_emplace(key, numbers.size());
      if (is_new) {
        data.class_names.emplace_back(character);
        data.token_counts.push_back(0);
      }
      ++data.token_counts[known->second];
      tokens.push_back(static_cast<float>(known->second));
    }
    spool.append(std::as_bytes(std::span(tokens)));
    return true;
  });

  const auto store = spool.finish();
  const auto count = store->size() / sizeof(float);
  const auto length = options.length > 0 ? options.length : default_length;
  if (count <= length) {
    throw input_error("{}: {} characters are too few for a sample of {}; lower data.length",
                      data.origin, count, length);
  }
  data.size = count / (length + 1);
  data.shape = {length, 1, 1};
  data.read = float_reader(store, length + 1);
  return data;
}

}  // namespace

const data_format text_format{find_text, read_characters};

}  // namespace covey
