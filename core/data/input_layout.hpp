#pragma once

#include <algorithm>
#include <vector>

#include "core/data/batch.hpp"

namespace covey {

/// How a model's input holds a sample.
struct input_layout {
  sample_shape shape;  ///< Channels first, whatever the model's order. A length of 0 is free.
  bool channels_last = false;
};

/// From the input's axes after the batch. `channels` is their number, if the preparation tells it.
inline input_layout layout_of_input(std::vector<std::size_t> axes, std::size_t channels = 0) {
  const auto is_colour = [](std::size_t length) { return length > 0 && length <= 4; };
  const bool channels_last = axes.size() == 3 && is_colour(axes[2]) && !is_colour(axes[0]) &&
                             (channels < 2 || channels != axes[0]);
  if (channels_last) std::ranges::rotate(axes, axes.end() - 1);
  for (; axes.size() > 3; axes.pop_back()) axes[2] *= axes.back();
  axes.resize(3, 1);
  return {{axes[0], axes[1], axes[2]}, channels_last};
}

}  // namespace covey
