#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace covey {

/// Rows of pixels, each of a red, a green and a blue byte.
struct picture {
  std::size_t height = 0;
  std::size_t width = 0;
  std::vector<std::uint8_t> rgb;
  /// The same in 16 bits, if the file has them. Resizing then keeps only these.
  std::vector<std::uint16_t> rgb16;
};

/// More than any camera has. It bounds the memory that a small file can demand.
inline constexpr std::size_t most_pixels = std::size_t{1} << 27;

struct stored_picture {
  picture pixels;                  ///< Before the EXIF orientation.
  std::vector<std::uint8_t> exif;  ///< From the TIFF header on; empty where there is none.
  std::string xmp;
};

stored_picture decode_jpeg(std::span<const std::uint8_t> bytes, const std::string& name);
stored_picture decode_png(std::span<const std::uint8_t> bytes, const std::string& name);

/// A black picture. Throws `input_error` above `most_pixels`.
picture blank_picture(std::size_t height, std::size_t width, const std::string& name);

/// Detects JPEG or PNG by content, and applies its orientation. Transparency is ignored, as in
/// Pillow's `convert("RGB")`. Throws an `input_error` that starts with `name`.
picture decode_picture(std::span<const std::byte> bytes, const std::string& name);
picture read_picture(const std::filesystem::path& file);

/// Bilinear, and antialiased where it shrinks, as Pillow's is.
picture resized(picture source, std::size_t height, std::size_t width);

/// As large as fits with its own aspect ratio, in the middle of a grey field.
picture letterboxed(picture source, std::size_t height, std::size_t width);

}  // namespace covey
