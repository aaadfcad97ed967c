#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace covey {

/// What a random stream is for. The numbers are part of what makes a seed reproducible.
enum class purpose : std::uint8_t {
  initialisation = 1,
  split = 2,
  shuffle = 3,
  dropout = 4,
  direction = 5,
  sketch = 6,
  sampling = 7,
  holdout = 8,
  augmentation = 9,
  token = 10,
};

/// SplitMix64. The standard library's distributions differ between implementations, and every
/// node must draw the same values, so the few that we need are spelled out.
class random_stream {
public:
  /// Streams that differ in any argument are independent; `major` and `minor` name, say, a worker
  /// and an epoch.
  random_stream(std::uint64_t seed, purpose use, std::uint64_t major = 0, std::uint64_t minor = 0)
      : state_(seed) {
    for (const auto part : {static_cast<std::uint64_t>(use), major, minor}) state_ = next() ^ part;
  }

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// In [0, bound). The bias is below bound / 2^64.
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <class T>
  void shuffle(std::span<T> items) {
    for (auto left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

private:
  std::uint64_t state_;
};

}  // namespace covey
