#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace covey {

using byte_string = std::vector<std::uint8_t>;

/// Call it before any function of libsodium.
void start_sodium();

/// From the system's entropy, and never from a job's seed.
void fill_secretly(std::span<std::byte> bytes);

/// The same as a generator for the distributions of the standard library.
class secret_random {
public:
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }

  result_type operator()() {
    if (used_ == words_.size()) {
      fill_secretly(std::as_writable_bytes(std::span(words_)));
      used_ = 0;
    }
    return words_[used_++];
  }

private:
  std::array<result_type, 2048> words_{};
  std::size_t used_ = words_.size();
};

void add_gaussian_noise(std::span<float> values, double deviation);

}  // namespace covey
