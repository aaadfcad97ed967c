#pragma once

#include <optional>

#include "core/formats/picture.hpp"
#include "core/formats/preprocessing.hpp"
#include "core/formats/tensor_value.hpp"

namespace covey {

/// How a model's input holds a picture. A height or width of zero is free.
struct picture_layout {
  std::size_t channels = 3;
  std::size_t height = 0;
  std::size_t width = 0;
  bool channels_last = false;
};

/// NCHW or NHWC with one or three channels, either without N, or NHW. Empty for other shapes.
std::optional<picture_layout> picture_layout_of(const tensor_shape& shape);

/// Resizes, orders the channels, scales to 0..1 and normalises. `layout` has no free side.
void write_picture(picture source, const picture_layout& layout, const preprocessing& preparation,
                   std::span<float> out);

/// The same for a model that takes bytes, which are neither scaled nor normalised.
std::vector<std::uint8_t> picture_bytes(picture source, const picture_layout& layout,
                                        const preprocessing& preparation);

}  // namespace covey
