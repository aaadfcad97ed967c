#include "core/formats/picture_input.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.hpp"
#include "core/formats/conversion.hpp"

namespace covey {
namespace {

bool counts_channels(std::int64_t length) { return length == 1 || length == 3; }
std::size_t fixed_or_zero(std::int64_t length) {
  return static_cast<std::size_t>(std::max<std::int64_t>(length, 0));
}

/// ITU-R 601's weights, in 16 bits.
std::uint8_t luma(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16);
}

std::vector<std::uint8_t> arranged(picture source, const picture_layout& layout,
                                   const preprocessing& preparation) {
  const auto sized = preparation.letterbox
                         ? letterboxed(std::move(source), layout.height, layout.width)
                         : resized(std::move(source), layout.height, layout.width);
  const auto area = layout.height * layout.width;
  const bool grey = layout.channels == 1 || preparation.channels == channel_order::grey;
  const auto step = layout.channels_last ? layout.channels : 1;
  std::vector<std::uint8_t> bytes(layout.channels * area);
  for (std::size_t channel = 0; channel < layout.channels; ++channel) {
    const auto colour = preparation.channels == channel_order::bgr ? 2 - channel : channel;
    const auto* in = sized.rgb.data();
    auto* out = &bytes[layout.channels_last ? channel : channel * area];
    for (std::size_t i = 0; i < area; ++i)
      out[i * step] = grey ? luma(in + 3 * i) : in[3 * i + colour];
  }
  return bytes;
}

template <class T>
std::vector<T> repeated(std::vector<T> values, std::size_t times) {
  const auto count = values.size();
  values.resize(count * times);
  for (std::size_t i = 1; i < times; ++i) std::copy_n(values.data(), count, &values[i * count]);
  return values;
}

}  // namespace

std::optional<picture_layout> picture_layout_of(const tensor_shape& shape) {
  if (shape.size() != 3 && shape.size() != 4) return {};
  const auto axes = std::span(shape).last(3);
  const picture_layout first{fixed_or_zero(axes[0]), fixed_or_zero(axes[1]),
                             fixed_or_zero(axes[2])};
  if (counts_channels(axes[0])) return first;
  if (counts_channels(axes[2]))
    return picture_layout{first.width, first.channels, first.height, true};
  if (axes[0] != free_axis) return {};
  return picture_layout{shape.size() == 3 ? 1U : 3U, first.height, first.width};
}

void write_picture(picture source, const picture_layout& layout, const preprocessing& preparation,
                   std::span<float> out) {
  std::ranges::transform(arranged(std::move(source), layout, preparation), out.begin(),
                         [](std::uint8_t pixel) { return static_cast<float>(pixel) / 255; });
  normalise(preparation, layout.channels, layout.channels_last ? 1 : layout.height * layout.width,
            out);
}

picture_input::picture_input(const std::vector<tensor_spec>& inputs, preprocessing preparation,
                             const std::string& source)
    : preparation_(std::move(preparation)) {
  if (inputs.size() != 1) {
    throw input_error("{}: pictures fill one input, but the model has {}; give them as a .npz file",
                      source, inputs.size());
  }
  spec_ = inputs.front();
  const auto wanted = describe(spec_.type, spec_.shape);
  const auto layout = picture_layout_of(spec_.shape);
  const bool takes_bytes = spec_.type == element_type::uint8;
  if (!layout || !(takes_bytes || can_convert(element_type::float32, spec_.type))) {
    throw input_error(
        "{}: the model's input \"{}\" is {}, but pictures need float32 or uint8, as "
        "[N, C, H, W] or [N, H, W, C] with 1 or 3 channels",
        source, spec_.name, wanted);
  }
  layout_ = *layout;
  const auto set_side = [&](std::size_t& side, std::size_t asked) {
    if (side == 0) side = asked;
    if (asked == 0 || asked == side) return;
    throw input_error("cannot resize pictures to {} x {}: the model's input \"{}\" is {}",
                      preparation_.height, preparation_.width, spec_.name, wanted);
  };
  set_side(layout_.height, preparation_.height);
  set_side(layout_.width, preparation_.width);
  if (layout_.width > most_pixels / std::max<std::size_t>(layout_.height, 1) ||
      layout_.height > most_pixels) {
    throw input_error("cannot resize pictures to {} x {}: the limit is {} pixels", layout_.height,
                      layout_.width, most_pixels);
  }
  check_normalisation(preparation_, layout_.channels);
  if (takes_bytes && preparation_.normalises()) {
    throw input_error("a mean or deviation cannot apply to the model's input \"{}\", which is {}",
                      spec_.name, wanted);
  }
}

tensor_value picture_input::operator()(picture source) const {
  auto layout = layout_;
  if (layout.height == 0) layout.height = source.height;
  if (layout.width == 0) layout.width = source.width;
  tensor_shape shape;
  const auto copies =
      spec_.shape.size() == 4 ? std::max<std::size_t>(fixed_or_zero(spec_.shape[0]), 1) : 1;
  if (spec_.shape.size() == 4) shape.push_back(static_cast<std::int64_t>(copies));
  for (const auto length : layout.channels_last
                               ? std::array{layout.height, layout.width, layout.channels}
                               : std::array{layout.channels, layout.height, layout.width}) {
    shape.push_back(static_cast<std::int64_t>(length));
  }
  if (spec_.type == element_type::uint8) {
    return owning(spec_.type, shape,
                  repeated(arranged(std::move(source), layout, preparation_), copies));
  }
  std::vector<float> values(layout.channels * layout.height * layout.width);
  write_picture(std::move(source), layout, preparation_, values);
  return converted(owning(element_type::float32, shape, repeated(std::move(values), copies)),
                   spec_.type, spec_.name);
}

}  // namespace covey
