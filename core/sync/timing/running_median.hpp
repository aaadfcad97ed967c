#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/units.hpp"

namespace covey {

/// The median of a stream of any length, in bounded memory: when the store is full, every other
/// value is dropped and half as many are taken from then on.
class running_median {
public:
  running_median() { kept_.reserve(capacity); }

  void add(seconds value) {
    if (seen_++ % stride_ != 0) return;
    kept_.push_back(value);
    if (kept_.size() < capacity) return;
    for (std::size_t at = 0; at < capacity / 2; ++at) kept_[at] = kept_[2 * at];
    kept_.resize(capacity / 2);
    stride_ = 2 * stride_ + 1;  // Odd, so as not to keep time with rounds of an even length.
  }

  /// Zero for an empty stream.
  seconds value() const {
    if (kept_.empty()) return {};
    auto values = kept_;
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
  }

private:
  static constexpr std::size_t capacity = 512;
  std::vector<seconds> kept_;
  std::uint64_t seen_ = 0;
  std::uint64_t stride_ = 1;
};

}  // namespace covey
