#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/data/dataset.hpp"

namespace covey::testing {

/// `pixels` holds one sample of `shape` for each label.
inline std::shared_ptr<const dataset> samples_in_memory(sample_shape shape,
                                                        const std::vector<std::uint8_t>& pixels,
                                                        std::vector<std::int32_t> labels,
                                                        const data_options& options = {}) {
  stored_data stored{
      .origin = "the data",
      .size = labels.size(),
      .shape = shape,
      .read = pixel_reader(bytes_in_memory({pixels.begin(), pixels.end()}), 0, shape.size()),
      .of_pixels = true,
      .labels = std::move(labels)};
  return std::make_shared<dataset>(std::make_shared<stored_data>(std::move(stored)), options);
}

}  // namespace covey::testing
