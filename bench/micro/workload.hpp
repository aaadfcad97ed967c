#pragma once

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/maths/random.hpp"

namespace covey {

/// The parameter counts of lenet5, which stays in the cache, and of vgg16s, which does not.
inline void model_sizes(benchmark::internal::Benchmark* runs) {
  runs->Arg(61'706)->Arg(2'592'202)->Unit(benchmark::kMicrosecond);
}

inline std::vector<float> random_weights(std::size_t size, std::uint64_t seed) {
  random_stream random(seed, purpose::initialisation);
  std::vector<float> weights(size);
  for (auto& weight : weights) weight = static_cast<float>(random.uniform() - 0.5);
  return weights;
}

}  // namespace covey
