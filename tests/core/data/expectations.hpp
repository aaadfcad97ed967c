#pragma once

#include <boost/test/unit_test.hpp>
#include <numeric>
#include <vector>

#include "core/data/source.hpp"
#include "tests/core/formats/written_files.hpp"
#include "tests/support/samples_in_memory.hpp"

namespace covey::testing {

/// Sample i has the one pixel i % 256, and the label i % classes.
inline data_part numbered_samples(std::size_t count, std::size_t classes) {
  std::vector<std::uint8_t> pixels(count);
  std::iota(pixels.begin(), pixels.end(), 0);
  std::vector<std::int32_t> labels(count);
  for (std::size_t i = 0; i < count; ++i) labels[i] = static_cast<std::int32_t>(i % classes);
  data_part part{samples_in_memory({1, 1, 1}, pixels, labels), std::vector<std::uint32_t>(count)};
  std::iota(part.indices.begin(), part.indices.end(), 0);
  return part;
}

inline std::vector<float> values_of(const dataset& samples, std::size_t index) {
  std::vector<float> values(samples.shape().size());
  samples.read(index, values);
  return values;
}

/// Of every sample, one after another.
inline std::vector<float> values_of(const dataset& samples) {
  std::vector<float> all;
  for (std::size_t index = 0; index < samples.size(); ++index) {
    const auto values = values_of(samples, index);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

inline std::vector<std::int32_t> labels_of(const dataset& samples) {
  return {samples.labels().begin(), samples.labels().end()};
}

}  // namespace covey::testing
