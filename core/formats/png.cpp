#include <png.h>

#include <algorithm>
#include <csetjmp>
#include <iomanip>
#include <sstream>

#include "core/error.hpp"
#include "core/formats/picture.hpp"

namespace covey {
namespace {

/// ImageMagick stores EXIF as text: a name, a length, and lines of hexadecimal digits.
std::vector<std::uint8_t> raw_profile(const char* text) {
  std::istringstream words(text);
  std::string word;
  words >> word >> word;
  std::string bytes;
  while (words >> std::setw(2) >> word)
    bytes += static_cast<char>(std::strtol(word.c_str(), nullptr, 16));
  return {bytes.begin() + (bytes.starts_with({"Exif\0\0", 6}) ? 6 : 0), bytes.end()};
}

/// libpng reports a failure by a jump into `run`, so whatever needs destroying is a member. Its
/// simplified interface is of no use here, since that changes values by the file's gamma.
class png_reader {
public:
  explicit png_reader(std::span<const std::uint8_t> bytes)
      : rest_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](auto, auto) {})),
        info_(png_create_info_struct(png_)) {}
  png_reader(const png_reader&) = delete;
  png_reader& operator=(const png_reader&) = delete;
  ~png_reader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  stored_picture run(const std::string& name) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) {
      throw input_error("{}: damaged or truncated PNG: {}", name, message_);
    }
    png_set_read_fn(png_, this, take);
    png_read_info(png_, info_);
    result_.pixels =
        blank_picture(png_get_image_height(png_, info_), png_get_image_width(png_, info_), name);
    read_pixels();
    png_read_end(png_, info_);
    keep_metadata();
    return std::move(result_);
  }

private:
  static void fail(png_structp png, png_const_charp message) {
    static_cast<png_reader*>(png_get_error_ptr(png))->message_ = message;
    png_longjmp(png, 1);
  }

  static void take(png_structp png, png_bytep out, std::size_t count) {
    auto& rest = static_cast<png_reader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "it ends early");
    std::copy_n(rest.begin(), count, out);
    rest = rest.subspan(count);
  }

  void read_pixels() {
    png_set_expand(png_);
    png_set_swap(png_);
    png_set_strip_alpha(png_);
    png_set_gray_to_rgb(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    auto& [height, width, rgb, rgb16] = result_.pixels;
    const bool deep = png_get_bit_depth(png_, info_) == 16;
    if (deep) rgb16.resize(rgb.size());
    auto* bytes = deep ? reinterpret_cast<png_bytep>(rgb16.data()) : rgb.data();
    const auto stride = (deep ? 6 : 3) * width;
    if (png_get_rowbytes(png_, info_) != stride) png_error(png_, "unknown kind of pixel");
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t y = 0; y < height; ++y) png_read_row(png_, bytes + stride * y, nullptr);
    }
    std::ranges::transform(rgb16, rgb.begin(), [](int level) { return (level + 128) / 257; });
  }

  void keep_metadata() {
    png_textp texts = nullptr;
    const std::size_t count = png_get_text(png_, info_, &texts, nullptr);
    for (const auto& entry : std::span(texts, count)) {
      const std::string_view key = entry.key;
      if (key == "XML:com.adobe.xmp") result_.xmp = entry.text;
      if (key == "Raw profile type exif" || key == "Raw profile type APP1")
        result_.exif = raw_profile(entry.text);
    }
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0) result_.exif.assign(exif, exif + size);
  }

  std::span<const std::uint8_t> rest_;
  std::string message_;
  png_structp png_;
  png_infop info_;
  stored_picture result_;
};

}  // namespace

stored_picture decode_png(std::span<const std::uint8_t> bytes, const std::string& name) {
  return png_reader(bytes).run(name);
}

}  // namespace covey
