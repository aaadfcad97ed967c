// A JPEG or PNG file.

#include <stb/stb_image_write.h>

#include <array>

#include "core/formats/picture.hpp"
#include "fuzz/target.hpp"

namespace covey::fuzz {

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  const auto append = [](void* file, void* part, int size) {
    static_cast<std::string*>(file)->append(static_cast<char*>(part), size);
  };
  const std::array<std::uint8_t, 24> pixels{9, 200, 30, 4};
  std::vector<std::string> all(3);
  stbi_write_png_to_func(append, &all[0], 3, 2, 4, pixels.data(), 0);
  stbi_write_png_to_func(append, &all[1], 3, 2, 1, pixels.data(), 0);
  stbi_write_jpg_to_func(append, &all[2], 3, 2, 3, pixels.data(), 50);
  const auto turned_right =
      "\xff\xe1\0\x22"
      "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0"s;
  all.push_back(std::string(all[2]).insert(2, turned_right));
  return all;
}

void consume(bytes input) {
  const auto [height, width, rgb, rgb16] = decode_picture(input, "picture");
  require(!rgb.empty() && rgb.size() == 3 * height * width, "a picture has all its pixels");
  require(rgb16.empty() || rgb16.size() == rgb.size(), "a deep picture has them twice");
}

}  // namespace covey::fuzz
