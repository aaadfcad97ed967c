#include "core/formats/picture_layout.hpp"

#include <algorithm>

namespace covey {
namespace {

bool counts_channels(std::int64_t length) { return length == 1 || length == 3; }
std::size_t fixed_or_zero(std::int64_t length) {
  return static_cast<std::size_t>(std::max<std::int64_t>(length, 0));
}

/// ITU-R 601's weights, in 16 bits.
template <class Level>
Level luma(const Level* rgb) {
  return static_cast<Level>((19595U * rgb[0] + 38470U * rgb[1] + 7471U * rgb[2] + 32768) >> 16);
}

picture sized(picture source, const picture_layout& layout, const preprocessing& preparation) {
  return (preparation.letterbox ? letterboxed : resized)(std::move(source), layout.height,
                                                         layout.width);
}

template <class Level>
std::vector<Level> arranged(const std::vector<Level>& rgb, const picture_layout& layout,
                            channel_order order) {
  const auto area = layout.height * layout.width;
  const bool grey = layout.channels == 1 || order == channel_order::grey;
  const auto step = layout.channels_last ? layout.channels : 1;
  std::vector<Level> levels(layout.channels * area);
  for (std::size_t channel = 0; channel < layout.channels; ++channel) {
    const auto colour = order == channel_order::bgr ? 2 - channel : channel;
    const auto* in = rgb.data();
    auto* out = &levels[layout.channels_last ? channel : channel * area];
    for (std::size_t i = 0; i < area; ++i)
      out[i * step] = grey ? luma(in + 3 * i) : in[3 * i + colour];
  }
  return levels;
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
  const auto scale = [&]<class Level>(const std::vector<Level>& rgb) {
    std::ranges::transform(
        arranged(rgb, layout, preparation.channels), out.begin(),
        [](Level level) { return static_cast<float>(level) / std::numeric_limits<Level>::max(); });
  };
  const auto fitted = sized(std::move(source), layout, preparation);
  fitted.rgb16.empty() ? scale(fitted.rgb) : scale(fitted.rgb16);
  normalise(preparation, layout.channels, layout.channels_last ? 1 : layout.height * layout.width,
            out);
}

std::vector<std::uint8_t> picture_bytes(picture source, const picture_layout& layout,
                                        const preprocessing& preparation) {
  source.rgb16.clear();
  return arranged(sized(std::move(source), layout, preparation).rgb, layout, preparation.channels);
}

}  // namespace covey
