#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/data/batch.hpp"

namespace covey {

/// Labelled images, a byte for each pixel. Immutable, so any thread may read it.
class dataset {
public:
  /// `pixels` holds one sample of `shape` for each label, and no label is negative.
  dataset(sample_shape shape, std::vector<std::uint8_t> pixels, std::vector<std::int32_t> labels);

  std::size_t size() const { return labels_.size(); }
  sample_shape shape() const { return shape_; }

  /// The largest label plus one.
  std::size_t classes() const { return classes_; }
  std::span<const std::int32_t> labels() const { return labels_; }

  /// Writes a sample's `shape().size()` pixels, each divided by 255.
  void read(std::size_t index, std::span<float> out) const;

private:
  sample_shape shape_;
  std::vector<std::uint8_t> pixels_;
  std::vector<std::int32_t> labels_;
  std::size_t classes_ = 0;
};

}  // namespace covey
