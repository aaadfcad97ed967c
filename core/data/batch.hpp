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

enum class task_kind : std::uint8_t { classification, regression, next_token };

/// A view of some samples, one after another, each in channel, row, column order. A table's row is
/// `columns x 1 x 1`, and a text is `length x 1 x 1` token numbers.
struct batch {
  std::span<const float> inputs;
  std::span<const std::int32_t> labels;  ///< One for each sample, or for each token of a text.
  std::span<const float> targets;        ///< In place of labels, for regression.
  std::span<const float> class_weights;  ///< Of each class's gradients. Empty: all are 1.
};

}  // namespace covey
