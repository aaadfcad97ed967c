#include "core/formats/picture.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "core/error.hpp"
#include "core/formats/byte_store.hpp"

namespace covey {
namespace {

constexpr std::uint64_t largest_file = 1 << 30;
constexpr int upright = 1;

std::optional<int> xmp_orientation(std::string_view xmp) {
  for (const std::string_view start :
       {"tiff:Orientation=\"", "tiff:Orientation='", "tiff:Orientation>"}) {
    const auto at = xmp.find(start);
    if (at != xmp.npos && at + start.size() < xmp.size()) return xmp[at + start.size()] - '0';
  }
  return std::nullopt;
}

std::optional<int> exif_orientation(std::vector<std::uint8_t> exif) {
  if (exif.empty()) return std::nullopt;
  exif.insert(exif.begin(), {'E', 'x', 'i', 'f', 0, 0});
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(exif.data(), static_cast<unsigned>(exif.size())), exif_data_unref);
  if (!data) return std::nullopt;
  const auto* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2)
    return std::nullopt;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

picture oriented(picture stored, int orientation) {
  if (orientation <= upright || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  picture result{stored.height, stored.width, std::vector<std::uint8_t>(stored.rgb.size()),
                 std::vector<std::uint16_t>(stored.rgb16.size())};
  if (transposed) std::swap(result.height, result.width);
  for (std::size_t y = 0; y < stored.height; ++y) {
    for (std::size_t x = 0; x < stored.width; ++x) {
      auto row = from_bottom ? stored.height - 1 - y : y;
      auto column = from_right ? stored.width - 1 - x : x;
      if (transposed) std::swap(row, column);
      const auto from = 3 * (y * stored.width + x);
      const auto to = 3 * (row * result.width + column);
      std::copy_n(&stored.rgb[from], 3, &result.rgb[to]);
      if (!stored.rgb16.empty()) std::copy_n(&stored.rgb16[from], 3, &result.rgb16[to]);
    }
  }
  return result;
}

}  // namespace

picture blank_picture(std::size_t height, std::size_t width, const std::string& name) {
  if (height == 0 || width == 0 || width > most_pixels / height) {
    throw input_error("{}: a picture of {} x {} pixels is outside the limit of 1 to {} pixels",
                      name, height, width, most_pixels);
  }
  return {height, width, std::vector<std::uint8_t>(3 * height * width)};
}

picture decode_picture(std::span<const std::byte> bytes, const std::string& name) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::span content(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (text.empty()) throw input_error("{}: the file is empty", name);
  const bool is_jpeg = text.starts_with("\xff\xd8");
  if (!is_jpeg && !text.starts_with("\x89PNG")) {
    throw input_error("{}: neither a JPEG nor a PNG picture; convert or remove it", name);
  }
  auto stored = is_jpeg ? decode_jpeg(content, name) : decode_png(content, name);
  const auto otherwise = xmp_orientation(stored.xmp).value_or(upright);
  return oriented(std::move(stored.pixels),
                  exif_orientation(std::move(stored.exif)).value_or(otherwise));
}

picture read_picture(const std::filesystem::path& file) {
  return decode_picture(read_whole(file, largest_file), file.string());
}

}  // namespace covey
