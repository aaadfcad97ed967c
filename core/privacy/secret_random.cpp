#include "core/privacy/secret_random.hpp"

#include <sodium.h>
#include <random>
#include <stdexcept>

namespace covey {

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  if (!started) throw std::runtime_error("libsodium cannot start");
}

/// Stretching a seed is several times faster than asking the kernel for all of it.
void fill_secretly(std::span<std::byte> bytes) {
  start_sodium();
  std::array<std::uint8_t, randombytes_SEEDBYTES> seed{};
  randombytes_buf(seed.data(), seed.size());
  randombytes_buf_deterministic(bytes.data(), bytes.size(), seed.data());
}

void add_gaussian_noise(std::span<float> values, double deviation) {
  if (deviation == 0) return;
  secret_random random;
  std::normal_distribution<double> noise(0, deviation);
  for (auto& value : values) value = static_cast<float>(value + noise(random));
}

}  // namespace covey
