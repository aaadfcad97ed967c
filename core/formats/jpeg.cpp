#include <array>
#include <csetjmp>
#include <cstdio>
#include <string_view>

// These need <cstdio> before them, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/error.hpp"
#include "core/formats/picture.hpp"

namespace covey {
namespace {

constexpr int exif_marker = JPEG_APP0 + 1;
constexpr std::string_view exif_label("Exif\0\0", 6);

/// Each scan of a progressive picture is a pass over all of it, and encoders write about ten.
constexpr int most_scans = 500;

/// libjpeg reports a failure by a jump into `run`, so whatever needs destroying is a member.
class jpeg_reader {
public:
  jpeg_reader() {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
    progress_.progress_monitor = count_scans;
  }
  jpeg_reader(const jpeg_reader&) = delete;
  jpeg_reader& operator=(const jpeg_reader&) = delete;
  ~jpeg_reader() { jpeg_destroy_decompress(&info_); }

  stored_picture run(std::span<const std::uint8_t> bytes, const std::string& name) {
    if (setjmp(failure_) != 0) {
      throw input_error("{}: damaged or truncated JPEG: {}", name, message_.data());
    }
    jpeg_create_decompress(&info_);
    info_.progress = &progress_;
    jpeg_mem_src(&info_, bytes.data(), bytes.size());
    jpeg_save_markers(&info_, exif_marker, 0xffff);
    jpeg_read_header(&info_, TRUE);
    keep_metadata();
    result_.pixels = blank_picture(info_.image_height, info_.image_width, name);
    read_pixels();
    return std::move(result_);
  }

private:
  static void fail(j_common_ptr info) {
    auto& self = *static_cast<jpeg_reader*>(info->client_data);
    info->err->format_message(info, self.message_.data());
    std::longjmp(self.failure_, 1);
  }

  /// libjpeg only warns when it invents pixels, so warnings are errors, except for the harmless
  /// ones that cameras' files cause.
  static void warn(j_common_ptr info, int level) {
    const auto code = info->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                          code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) fail(info);
  }

  static void count_scans(j_common_ptr info) {
    if (static_cast<jpeg_reader*>(info->client_data)->info_.input_scan_number <= most_scans) return;
    info->err->msg_code = JERR_BAD_PROG_SCRIPT;
    info->err->msg_parm.i[0] = most_scans;
    fail(info);
  }

  void keep_metadata() {
    for (const auto* marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view text(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (text.starts_with("http://ns.adobe.com/xap/")) result_.xmp = text;
      if (!text.starts_with(exif_label) || !result_.exif.empty()) continue;
      result_.exif.assign(marker->data + exif_label.size(), marker->data + marker->data_length);
    }
  }

  void read_pixels() {
    const bool cmyk = info_.num_components == 4;
    info_.out_color_space = cmyk ? JCS_CMYK : JCS_RGB;
    jpeg_start_decompress(&info_);
    const auto width = result_.pixels.width;
    cmyk_row_.resize(cmyk ? 4 * width : 0);
    while (info_.output_scanline < info_.output_height) {
      auto* rgb = &result_.pixels.rgb[3 * width * info_.output_scanline];
      auto* row = cmyk ? cmyk_row_.data() : rgb;
      jpeg_read_scanlines(&info_, &row, 1);
      // Adobe's programs, which write all such files, store inks inverted.
      for (std::size_t i = 0; cmyk && i < 3 * width; ++i) {
        const auto* pixel = &cmyk_row_[i / 3 * 4];
        rgb[i] = static_cast<std::uint8_t>((pixel[i % 3] * pixel[3] + 127) / 255);
      }
    }
  }

  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf failure_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
  std::vector<std::uint8_t> cmyk_row_;
  stored_picture result_;
};

}  // namespace

stored_picture decode_jpeg(std::span<const std::uint8_t> bytes, const std::string& name) {
  return jpeg_reader().run(bytes, name);
}

}  // namespace covey
