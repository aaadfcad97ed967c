#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/formats/item_source.hpp"
#include "core/formats/picture.hpp"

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

/// Turns pictures into items for a model.
class picture_input {
public:
  /// Throws `input_error`, naming `source`, unless the model takes one picture prepared so.
  picture_input(const std::vector<tensor_spec>& inputs, preprocessing preparation,
                const std::string& source);

  /// A fixed batch is filled with copies, so that each picture keeps its own name and time.
  tensor_value operator()(picture source) const;

private:
  tensor_spec spec_;
  preprocessing preparation_;
  picture_layout layout_;
};

}  // namespace covey
