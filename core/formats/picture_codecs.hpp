#pragma once

#include "core/formats/picture.hpp"

namespace covey {

struct stored_picture {
  picture pixels;                  ///< Before the EXIF orientation.
  std::vector<std::uint8_t> exif;  ///< From the TIFF header on; empty where there is none.
};

stored_picture decode_jpeg(std::span<const std::uint8_t> bytes, const std::string& name);
stored_picture decode_png(std::span<const std::uint8_t> bytes, const std::string& name);

/// A black picture. Throws `input_error` above `most_pixels`.
picture blank_picture(std::size_t height, std::size_t width, const std::string& name);

}  // namespace covey
