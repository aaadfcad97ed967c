#include <algorithm>
#include <cmath>
#include <utility>

#include "core/formats/picture.hpp"

namespace covey {
namespace {

/// A weight fits 16 bits, so that the products vectorise on every processor.
constexpr int weight_bits = 15;
constexpr std::uint32_t one_half = 1U << (weight_bits - 1);

/// The grey that YOLO's models are trained with.
constexpr std::uint8_t padding_grey = 114;

/// The source pixels that contribute to one pixel of the result.
struct filter_taps {
  std::size_t first = 0;
  std::vector<std::uint16_t> weights;  ///< They add up to exactly one.
};

/// A triangle filter around the pixel's centre, which widens as the picture shrinks.
filter_taps taps_for(std::size_t pixel, std::size_t from, std::size_t to) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double reach = std::max(scale, 1.0);
  const double centre = (static_cast<double>(pixel) + 0.5) * scale;
  const auto first = static_cast<std::size_t>(std::max(std::round(centre - reach), 0.0));
  const auto end = std::min(static_cast<std::size_t>(std::round(centre + reach)), from);
  const auto height_at = [&](std::size_t at) {
    return std::max(1 - std::abs(static_cast<double>(at) + 0.5 - centre) / reach, 0.0);
  };
  double total = 0;
  for (auto at = first; at < end; ++at) total += height_at(at);

  filter_taps result{.first = first};
  result.weights.reserve(end - first);
  double covered = 0;
  long given = 0;
  for (auto at = first; at < end; ++at) {
    covered += height_at(at);
    const auto due = std::lround(covered / total * (1 << weight_bits));
    result.weights.push_back(static_cast<std::uint16_t>(due - std::exchange(given, due)));
  }
  return result;
}

picture with_height(const picture& source, std::size_t height) {
  const auto stride = 3 * source.width;
  picture result{height, source.width, std::vector<std::uint8_t>(height * stride)};
  std::vector<std::uint32_t> sums(stride);
  for (std::size_t y = 0; y < height; ++y) {
    const auto taps = taps_for(y, source.height, height);
    std::ranges::fill(sums, one_half);
    const auto* row = &source.rgb[taps.first * stride];
    for (const auto weight : taps.weights) {
      for (std::size_t i = 0; i < stride; ++i) sums[i] += std::uint32_t{weight} * row[i];
      row += stride;
    }
    std::ranges::transform(sums, &result.rgb[y * stride],
                           [](auto sum) { return static_cast<std::uint8_t>(sum >> weight_bits); });
  }
  return result;
}

picture with_width(const picture& source, std::size_t width) {
  std::vector<filter_taps> columns(width);
  for (std::size_t x = 0; x < width; ++x) columns[x] = taps_for(x, source.width, width);
  picture result{source.height, width, std::vector<std::uint8_t>(3 * source.height * width)};
  auto* out = result.rgb.data();
  for (std::size_t y = 0; y < source.height; ++y) {
    for (const auto& taps : columns) {
      const auto* pixel = &source.rgb[3 * (y * source.width + taps.first)];
      auto red = one_half;
      auto green = one_half;
      auto blue = one_half;
      for (const std::uint32_t weight : taps.weights) {
        red += weight * *pixel++;
        green += weight * *pixel++;
        blue += weight * *pixel++;
      }
      for (const auto sum : {red, green, blue})
        *out++ = static_cast<std::uint8_t>(sum >> weight_bits);
    }
  }
  return result;
}

}  // namespace

picture resized(picture source, std::size_t height, std::size_t width) {
  // The vertical pass is cheaper, so it runs first if it reduces the number of rows.
  if (height < source.height) source = with_height(source, height);
  if (width != source.width) source = with_width(source, width);
  if (height > source.height) source = with_height(source, height);
  return source;
}

picture letterboxed(picture source, std::size_t height, std::size_t width) {
  const bool wide = source.width * height > width * source.height;
  const auto scaled = [](std::size_t length, std::size_t to, std::size_t from) {
    return std::max<std::size_t>((length * to + from / 2) / from, 1);
  };
  const auto rows = wide ? scaled(source.height, width, source.width) : height;
  const auto columns = wide ? width : scaled(source.width, height, source.height);
  const auto inner = resized(std::move(source), rows, columns);
  picture result{height, width, std::vector<std::uint8_t>(3 * height * width, padding_grey)};
  for (std::size_t y = 0; y < rows; ++y) {
    const auto corner = (y + (height - rows) / 2) * width + (width - columns) / 2;
    std::copy_n(&inner.rgb[3 * y * columns], 3 * columns, &result.rgb[3 * corner]);
  }
  return result;
}

}  // namespace covey
