#include "core/data/dataset.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

namespace covey {
namespace {

// Exactly pixel / 255, which a product with the reciprocal is not.
constexpr auto intensities = [] {
  std::array<float, 256> table{};
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = static_cast<float>(i) / 255;
  return table;
}();

}  // namespace

dataset::dataset(sample_shape shape, std::vector<std::uint8_t> pixels,
                 std::vector<std::int32_t> labels)
    : shape_(shape), pixels_(std::move(pixels)), labels_(std::move(labels)) {
  if (pixels_.size() != size() * shape_.size()) {
    throw std::invalid_argument("a data set needs one image for each label");
  }
  for (const auto label : labels_) {
    if (label < 0) throw std::invalid_argument("a label is negative");
    classes_ = std::max(classes_, static_cast<std::size_t>(label) + 1);
  }
}

void dataset::read(std::size_t index, std::span<float> out) const {
  if (index >= size() || out.size() != shape_.size()) {
    throw std::invalid_argument("a read does not fit the data set");
  }
  const auto sample = std::span(pixels_).subspan(index * out.size(), out.size());
  std::transform(sample.begin(), sample.end(), out.begin(),
                 [](std::uint8_t pixel) { return intensities[pixel]; });
}

}  // namespace covey
