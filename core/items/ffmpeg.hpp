#pragma once

#include <sys/types.h>

#include <deque>
#include <optional>
#include <span>
#include <string>

#include "core/formats/picture.hpp"
#include "core/units.hpp"

namespace covey {

/// Throws `input_error`, naming `source`, where the program is not on the PATH.
std::string find_ffmpeg(const std::string& source);

/// Removes the user and password from any URL in the text.
std::string without_credentials(std::string text);

struct video_frame {
  picture pixels;
  std::optional<seconds> time;  ///< From the start of the video.
};

/// One run of the ffmpeg program. It is killed with this object, and with the thread that made it.
class ffmpeg_run {
public:
  /// Reading gives up once the descriptor `stop` is readable. No one option keeps every frame in
  /// all versions: 5.1 brought a new one, and 9 has dropped the old.
  ffmpeg_run(const std::string& source, int stop, bool before_5_1);
  ffmpeg_run(const ffmpeg_run&) = delete;
  ffmpeg_run& operator=(const ffmpeg_run&) = delete;
  ~ffmpeg_run();

  /// Empty at the end, on a failure, and when a live source falls silent.
  std::optional<video_frame> next();

  /// The first error, or an empty string.
  const std::string& error() const { return error_; }
  bool is_before_5_1() const { return error_.find("option 'fps_mode'") != std::string::npos; }

private:
  bool fill(std::span<std::uint8_t> out);
  std::optional<std::string> header_line();
  void read_log();
  void parse_log_line(const std::string& line);
  void record_error(const std::string& cause);
  void await_exit();

  bool live_;
  int stop_;
  int frames_ = -1;
  int log_ = -1;
  bool log_open_ = true;
  pid_t child_ = -1;
  std::string unfinished_line_;
  std::deque<std::optional<seconds>> times_;
  std::string error_;
};

}  // namespace covey
