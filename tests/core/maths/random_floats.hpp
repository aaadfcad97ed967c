#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <vector>

namespace covey::testing {

/// Normally distributed, and unrelated to the product's own random streams.
inline std::vector<float> random_floats(std::size_t size, std::uint64_t seed,
                                        double deviation = 1) {
  std::mt19937_64 engine(seed);
  std::normal_distribution<double> normal(0, deviation);
  std::vector<float> values(size);
  for (auto& value : values) value = static_cast<float>(normal(engine));
  return values;
}

}  // namespace covey::testing
