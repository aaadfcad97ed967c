#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace covey {

struct sample_shape {
  std::size_t channels = 0;
  std::size_t height = 0;
  std::size_t width = 0;

  std::size_t size() const { return channels * height * width; }
  bool operator==(const sample_shape&) const = default;
};

/// A view of some samples, one after another, each in channel, row, column order.
struct batch {
  std::span<const float> inputs;
  std::span<const std::int32_t> labels;
};

}  // namespace covey
