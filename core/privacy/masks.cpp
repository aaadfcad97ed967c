#include "core/privacy/masks.hpp"

#include <sodium.h>
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace covey {
namespace {

constexpr double fixed_one = 0x1p32;
constexpr double largest_figure = 0x1p30;

template <class Word>
void apply_stream(const secret& key, mask_label label, mask_sign sign, std::span<Word> words) {
  start_sodium();
  thread_local std::vector<Word> stream;
  stream.resize(words.size());
  const auto nonce = std::bit_cast<std::array<std::uint8_t, crypto_stream_chacha20_NONCEBYTES>>(
      label.index << 2 | static_cast<std::uint64_t>(label.use));
  crypto_stream_chacha20(reinterpret_cast<std::uint8_t*>(stream.data()), words.size_bytes(),
                         nonce.data(), key.data());
  if (sign == mask_sign::add) {
    std::ranges::transform(words, stream, words.begin(), std::plus<Word>());
  } else {
    std::ranges::transform(words, stream, words.begin(), std::minus<Word>());
  }
}

}  // namespace

void apply_mask(const secret& key, mask_label label, mask_sign sign,
                std::span<std::uint16_t> words) {
  apply_stream(key, label, sign, words);
}

void apply_mask(const secret& key, mask_label label, mask_sign sign,
                std::span<std::uint64_t> words) {
  apply_stream(key, label, sign, words);
}

std::vector<std::uint64_t> to_fixed_point(std::span<const float> values, double weight) {
  std::vector<std::uint64_t> words(values.size());
  std::ranges::transform(values, words.begin(), [&](double value) {
    return std::llround(weight * fixed_one *
                        std::fmax(-largest_figure, std::fmin(value, largest_figure)));
  });
  return words;
}

double from_fixed_point(std::uint64_t word) {
  return static_cast<double>(static_cast<std::int64_t>(word)) / fixed_one;
}

}  // namespace covey
