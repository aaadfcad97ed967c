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

/// `Levels` is one of a picture's two arrays.
template <auto Levels>
picture blank(std::size_t height, std::size_t width, int level = 0) {
  picture result{height, width};
  (result.*Levels).assign(3 * height * width, level);
  return result;
}

template <auto Levels>
picture with_height(const picture& source, std::size_t height) {
  const auto stride = 3 * source.width;
  auto result = blank<Levels>(height, source.width);
  std::vector<std::uint32_t> sums(stride);
  for (std::size_t y = 0; y < height; ++y) {
    const auto taps = taps_for(y, source.height, height);
    std::ranges::fill(sums, one_half);
    const auto* row = &(source.*Levels)[taps.first * stride];
    for (const auto weight : taps.weights) {
      for (std::size_t i = 0; i < stride; ++i) sums[i] += std::uint32_t{weight} * row[i];
      row += stride;
    }
    std::ranges::transform(sums, &(result.*Levels)[y * stride],
                           [](auto sum) { return sum >> weight_bits; });
  }
  return result;
}

template <auto Levels>
picture with_width(const picture& source, std::size_t width) {
  std::vector<filter_taps> columns(width);
  for (std::size_t x = 0; x < width; ++x) columns[x] = taps_for(x, source.width, width);
  auto result = blank<Levels>(source.height, width);
  auto* out = (result.*Levels).data();
  for (std::size_t y = 0; y < source.height; ++y) {
    for (const auto& taps : columns) {
      const auto* pixel = &(source.*Levels)[3 * (y * source.width + taps.first)];
      auto red = one_half;
      auto green = one_half;
      auto blue = one_half;
      for (const std::uint32_t weight : taps.weights) {
        red += weight * *pixel++;
        green += weight * *pixel++;
        blue += weight * *pixel++;
      }
      for (const auto sum : {red, green, blue}) *out++ = sum >> weight_bits;
    }
  }
  return result;
}

template <auto Levels>
picture with_size(picture source, std::size_t height, std::size_t width) {
  // The vertical pass is cheaper, so it runs first if it reduces the number of rows.
  if (height < source.height) source = with_height<Levels>(source, height);
  if (width != source.width) source = with_width<Levels>(source, width);
  if (height > source.height) source = with_height<Levels>(source, height);
  return source;
}

template <auto Levels>
picture centred(const picture& inner, std::size_t height, std::size_t width, int padding) {
  auto result = blank<Levels>(height, width, padding);
  for (std::size_t y = 0; y < inner.height; ++y) {
    const auto corner = (y + (height - inner.height) / 2) * width + (width - inner.width) / 2;
    std::copy_n(&(inner.*Levels)[3 * y * inner.width], 3 * inner.width,
                &(result.*Levels)[3 * corner]);
  }
  return result;
}

}  // namespace

picture resized(picture source, std::size_t height, std::size_t width) {
  const auto resize = source.rgb16.empty() ? with_size<&picture::rgb> : with_size<&picture::rgb16>;
  return resize(std::move(source), height, width);
}

picture letterboxed(picture source, std::size_t height, std::size_t width) {
  const bool wide = source.width * height > width * source.height;
  const auto scaled = [](std::size_t length, std::size_t to, std::size_t from) {
    return std::max<std::size_t>((length * to + from / 2) / from, 1);
  };
  const auto rows = wide ? scaled(source.height, width, source.width) : height;
  const auto columns = wide ? width : scaled(source.width, height, source.height);
  const auto inner = resized(std::move(source), rows, columns);
  return inner.rgb16.empty() ? centred<&picture::rgb>(inner, height, width, padding_grey)
                             : centred<&picture::rgb16>(inner, height, width, 257 * padding_grey);
}

}  // namespace covey
