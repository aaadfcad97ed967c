#include "core/data/sample_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/formats/picture_input.hpp"

namespace covey {
namespace {

/// Reading a batch of samples with this many values takes far longer than starting a thread.
constexpr std::size_t costly_sample = 1 << 14;

tensor_shape axes_of(sample_shape shape) {
  return {static_cast<std::int64_t>(shape.channels), static_cast<std::int64_t>(shape.height),
          static_cast<std::int64_t>(shape.width)};
}

/// Whether both shapes describe the same values in the same order.
bool can_reshape(sample_shape from, sample_shape to) {
  auto ours = axes_of(from);
  auto theirs = axes_of(to);
  std::erase(ours, 1);
  std::erase(theirs, 1);
  return ours == theirs || (from.channels == 1 && to == sample_shape{from.size(), 1, 1});
}

picture as_picture(const stored_data& stored, std::size_t index) {
  const auto [channels, height, width] = stored.shape;
  std::vector<float> values(stored.shape.size());
  stored.read(index, values);
  picture result{height, width, std::vector<std::uint8_t>(3 * height * width)};
  for (std::size_t i = 0; i < result.rgb.size(); ++i) {
    const auto value = values[i % 3 % channels * height * width + i / 3];
    result.rgb[i] = static_cast<std::uint8_t>(std::lround(255 * value));
  }
  return result;
}

/// A folder's pictures are always resized to the model's input. An array's are resized only with
/// data.resize, since an array of another size is more likely the wrong file.
picture_layout layout_for(const stored_data& stored, const data_options& options) {
  const auto& asked = options.preparation;
  picture_layout layout{stored.shape.channels, stored.shape.height, stored.shape.width};
  if (asked.channels == channel_order::grey) layout.channels = 1;
  if (options.shape && options.shape->height != 1 && (stored.decode || asked.height > 0)) {
    const auto wanted = picture_layout_of(axes_of(*options.shape)).value_or(layout);
    layout.channels = wanted.channels;
    if (wanted.height > 0) layout.height = wanted.height;
    if (wanted.width > 0) layout.width = wanted.width;
  }
  if (asked.height > 0) layout.height = asked.height;
  if (asked.width > 0) layout.width = asked.width;
  if (layout.height == 0 || layout.width == 0 || layout.width > most_pixels / layout.height) {
    throw input_error("cannot resize pictures to {} x {}: the limit is {} pixels", layout.height,
                      layout.width, most_pixels);
  }
  return layout;
}

void fit_pictures(const stored_data& stored, const data_options& options, sample_view& view) {
  const auto layout = layout_for(stored, options);
  const preprocessing unscaled{.letterbox = options.preparation.letterbox,
                               .channels = options.preparation.channels};
  view.shape = {layout.channels, layout.height, layout.width};
  if (!stored.decode && view.shape == stored.shape && unscaled.channels == channel_order::rgb)
    return;
  if (!stored.decode &&
      !(stored.of_pixels && (stored.shape.channels == 1 || stored.shape.channels == 3))) {
    throw input_error(
        "{}: only pictures of bytes, with 1 or 3 channels, can be resized or recoloured",
        stored.origin);
  }
  view.costly = true;
  view.read = [&stored, layout, unscaled](std::size_t index, std::span<float> out) {
    write_picture(stored.decode ? stored.decode(index) : as_picture(stored, index), layout,
                  unscaled, out);
  };
}

void order_columns(const stored_data& stored, const std::vector<std::string>& agreed,
                   sample_view& view) {
  std::vector<std::size_t> sources;
  for (const auto& name : agreed) {
    auto found = std::ranges::find(stored.columns, name);
    if (found == stored.columns.end()) {
      found = std::ranges::find(stored.columns, lower_case(name), lower_case);
    }
    if (found == stored.columns.end() || agreed.size() != stored.columns.size()) {
      throw input_error("{}: its features are {}, but the model's are {}", stored.origin,
                        fmt::join(stored.columns, ", "), fmt::join(agreed, ", "));
    }
    sources.push_back(static_cast<std::size_t>(found - stored.columns.begin()));
  }
  view.columns = agreed;
  view.read = [&stored, sources](std::size_t index, std::span<float> out) {
    thread_local std::vector<float> row;
    row.resize(out.size());
    stored.read(index, row);
    std::ranges::transform(sources, out.begin(), [](auto source) { return row[source]; });
  };
}

sample_shape fit_model(const std::string& origin, sample_shape own, sample_shape wanted) {
  if (wanted.channels == 0) wanted.channels = own.channels;
  if (wanted.height == 0) wanted.height = own.height;
  if (wanted.width == 0) wanted.width = own.width;
  if (can_reshape(own, wanted)) return wanted;
  throw input_error("{} has samples of {}, but the model takes {}", origin,
                    fmt::join(axes_of(own), " x "), fmt::join(axes_of(wanted), " x "));
}

}  // namespace

sample_view view_of(const stored_data& stored, const data_options& options) {
  sample_view view{.shape = stored.shape,
                   .read = stored.read,
                   .costly = stored.shape.size() >= costly_sample,
                   .columns = stored.columns};
  const bool is_pictures = stored.decode || stored.of_pixels;
  if (is_pictures || options.preparation.height > 0) fit_pictures(stored, options, view);
  if (!stored.columns.empty() && !options.columns.empty() && options.columns != stored.columns) {
    order_columns(stored, options.columns, view);
  }
  view.model_shape = fit_model(stored.origin, view.shape, options.shape.value_or(view.shape));
  // Only the model knows that an array's N x C x L has channels, and is not a grey picture.
  if (!is_pictures && view.model_shape.height > 1) view.shape = view.model_shape;

  if (options.augment != augmentation{} && view.shape.width == 1) {
    throw input_error("{}: only pictures can be flipped or cropped", stored.origin);
  }
  if (stored.task == task_kind::next_token && options.preparation.normalises()) {
    throw input_error("{}: a mean or deviation cannot apply to text", stored.origin);
  }
  check_normalisation(options.preparation, view.shape.channels);
  return view;
}

}  // namespace covey
