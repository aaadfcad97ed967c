#include <unordered_map>

#include "core/data/format.hpp"
#include "core/data/readers/text_file.hpp"
#include "core/error.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

constexpr std::size_t default_length = 64;

std::optional<part_files> find_text(const std::filesystem::path& place, part_name part) {
  return find_file(place, part, {".txt", ".text"});
}

/// Samples share no character: each has `length` of them as its input, and one more as a label.
stored_data read_characters(const part_files& files, const data_options& options) {
  stored_data data{.origin = files.paths[0].string(), .task = task_kind::next_token};
  std::unordered_map<char32_t, std::size_t> numbers;
  byte_spool spool;
  std::vector<float> tokens;
  read_text(files.paths[0], "", [&](std::string_view bytes) {
    const auto text = take_characters(bytes);
    tokens.clear();
    for (const auto character : text) {
      const auto [known, is_new] = numbers.try_emplace(character, numbers.size());
      if (is_new) {
        data.class_names.push_back(to_utf8({&character, 1}));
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
