#include "core/data/augment.hpp"

#include <algorithm>

namespace covey {
namespace {

std::ptrdiff_t draw_shift(std::size_t side, random_stream& random) {
  const auto border = std::max<std::size_t>(side / 8, side > 1 ? 1 : 0);
  return static_cast<std::ptrdiff_t>(random.below(2 * border + 1) - border);
}

/// Shifts each run of `length` values by `by` positions, and fills the gap with zeros.
void shift_runs(std::span<float> values, std::size_t length, std::ptrdiff_t by) {
  for (; !values.empty(); values = values.subspan(length)) {
    const auto run = values.first(length);
    if (by > 0) std::fill(run.begin(), std::shift_right(run.begin(), run.end(), by), 0.0F);
    if (by < 0) std::fill(std::shift_left(run.begin(), run.end(), -by), run.end(), 0.0F);
  }
}

}  // namespace

void augment(augmentation changes, sample_shape shape, random_stream& random,
             std::span<float> sample) {
  if (changes.crop) {
    const auto row = static_cast<std::ptrdiff_t>(shape.width);
    shift_runs(sample, shape.height * shape.width, draw_shift(shape.height, random) * row);
    shift_runs(sample, shape.width, draw_shift(shape.width, random));
  }
  if (changes.flip && random.below(2) == 1) {
    for (std::size_t at = 0; at < sample.size(); at += shape.width) {
      std::ranges::reverse(sample.subspan(at, shape.width));
    }
  }
}

}  // namespace covey
