#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/batch.hpp"

namespace covey::testing {

/// The content of an IDX file of unsigned bytes. `values` need not match `dimensions`.
inline std::string idx_bytes(const std::vector<std::size_t>& dimensions,
                             std::span<const std::uint8_t> values) {
  std::string bytes{0, 0, 0x08, static_cast<char>(dimensions.size())};
  for (const auto dimension : dimensions) {
    for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<char>(dimension >> shift));
  }
  bytes.append(values.begin(), values.end());
  return bytes;
}

inline void write_bytes(const std::filesystem::path& file, std::string_view bytes) {
  std::ofstream out;
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out.open(file, std::ios::binary);
  out << bytes;
}

/// Writes the images and the labels of `part` ("train" or "t10k") under MNIST's names, and makes
/// the folder if need be.
inline void write_idx(const std::filesystem::path& folder, std::string_view part,
                      sample_shape shape, std::span<const std::uint8_t> pixels,
                      std::span<const std::uint8_t> labels) {
  std::vector<std::size_t> dimensions{labels.size(), shape.height, shape.width};
  if (shape.channels != 1) dimensions.insert(dimensions.begin() + 1, shape.channels);
  const std::string stem(part);
  std::filesystem::create_directories(folder);
  write_bytes(folder / (stem + "-images-idx3-ubyte"), idx_bytes(dimensions, pixels));
  write_bytes(folder / (stem + "-labels-idx1-ubyte"), idx_bytes({labels.size()}, labels));
}

}  // namespace covey::testing
