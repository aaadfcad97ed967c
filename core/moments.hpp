#pragma once

#include <cmath>
#include <cstdint>

namespace covey {

/// The mean and the spread of some numbers, in a form that adds up without cancellation.
struct moments {
  std::uint64_t count = 0;
  double mean = 0;
  double squares = 0;  ///< The sum of the squared distances from the mean.

  moments& operator+=(const moments& other) {
    if (other.count == 0) return *this;
    const auto share = static_cast<double>(other.count) / static_cast<double>(count + other.count);
    const auto distance = other.mean - mean;
    squares += other.squares + distance * distance * share * static_cast<double>(count);
    mean += distance * share;
    count += other.count;
    return *this;
  }

  void add(double value) { *this += {1, value}; }
  double deviation() const {
    return count == 0 ? 0 : std::sqrt(squares / static_cast<double>(count));
  }
};

}  // namespace covey
