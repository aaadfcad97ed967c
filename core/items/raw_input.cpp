#include "core/items/raw_input.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/formats/conversion.hpp"
#include "core/items/array_feed.hpp"
#include "core/items/picture_input.hpp"
#include "core/onnx/encoded_value.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

/// A few bytes of a request can ask for pictures of any size.
constexpr std::uint64_t most_prepared_bytes = std::uint64_t{1} << 30;

tensor_value tokens_of(std::string_view text, const tensor_spec& input,
                       const class_list& vocabulary) {
  class_list characters;
  for (const auto code : take_characters(text)) characters.push_back(to_utf8({&code, 1}));
  if (!text.empty()) throw input_error("a text is not UTF-8");
  auto tokens = places_in(vocabulary, characters);
  if (const auto unknown = std::ranges::find(tokens, -1); unknown != tokens.end()) {
    throw input_error("the character {:?} is not among the model's {}",
                      characters[unknown - tokens.begin()], vocabulary.size());
  }
  return converted(owning(element_type::int32, {1, std::ssize(characters)}, std::move(tokens)),
                   input.type, input.name);
}

/// Joins what `part` makes of each number below `count`.
tensor_value batch_of(std::uint64_t count, const std::function<tensor_value(std::uint64_t)>& part) {
  if (count == 0) throw input_error("it has no samples");
  std::vector parts{part(0)};
  if (parts[0].bytes.size() > most_prepared_bytes / count) {
    throw input_error("its samples would take over {} bytes; send fewer", most_prepared_bytes);
  }
  while (parts.size() < count) {
    const auto& next = parts.emplace_back(part(parts.size()));
    if (next.shape != parts[0].shape) {
      throw input_error("its samples become {} and {}; send them one by one",
                        describe(parts[0].type, parts[0].shape), describe(next.type, next.shape));
    }
  }
  return stacked(parts);
}

tensor_value from_strings(const std::vector<std::string>& entries, const tensor_spec& input,
                          const input_settings& settings) {
  if (!settings.vocabulary.empty() && input.shape.size() == 2) {
    return batch_of(entries.size(), [&](auto index) {
      return tokens_of(entries[index], input, settings.vocabulary);
    });
  }
  const picture_input prepare({input}, settings.preparation, "BYTES");
  return batch_of(entries.size(), [&](auto index) {
    return prepare(
        decode_picture(std::as_bytes(std::span(entries[index])), fmt::format("entry {}", index)));
  });
}

tensor_value from_numbers(const tensor_value& raw, const tensor_spec& input,
                          const preprocessing& preparation) {
  const auto bytes = raw.as<char>();
  const array_feed feed({.origin = "the request",
                         .type = raw.type,
                         .shape = raw.shape,
                         .store = bytes_in_memory({bytes.begin(), bytes.end()})},
                        input, preparation);
  if (feed.has_unscaled_pixels())
    throw input_error("send pixels from 0 to 255 as UINT8, or from 0 to 1 as FP32");
  if (feed.is_padded()) throw input_error("the model takes batches of exactly {}", feed.batch());
  return batch_of(feed.items(), [&](auto index) { return feed.item(index); });
}

}  // namespace

tensor_value prepared_input(const tensor_value& raw, const tensor_spec& input,
                            const input_settings& settings) {
  const auto text = as_text(raw);
  auto value = input.type == element_type::encoded ? raw
               : text                              ? from_strings(text->entries, input, settings)
                                                   : from_numbers(raw, input, settings.preparation);
  if (fits(value, input)) return value;
  throw input_error("it becomes {}, but the model takes {}", describe(value.type, value.shape),
                    describe(input));
}

}  // namespace covey
