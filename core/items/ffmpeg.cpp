#include "core/items/ffmpeg.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <sstream>
#include <system_error>
#include <utility>
#include <vector>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/items/item_source.hpp"

namespace covey {
namespace {

/// Longer than a camera's gap between key frames, which is how long a first picture can take.
constexpr int longest_silence_ms = 20'000;
constexpr int longest_wait_for_a_file_ms = 120'000;
constexpr int pipe_bytes = 1 << 20;

/// Frames come as PPM pictures, which state their size, and their times in the log.
std::vector<std::string> command_for(const std::string& source, const char* rate_option) {
  std::vector<std::string> command{find_ffmpeg(without_credentials(source))};
  const auto add = [&](std::initializer_list<std::string> words) {
    command.insert(command.end(), words);
  };
  add({"-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info"});
  if (is_live(source) && source.starts_with("/dev/")) add({"-f", "v4l2"});
  if (source.starts_with("rtsp")) add({"-rtsp_flags", "prefer_tcp"});
  // By default ffmpeg studies five seconds of a stream before it gives the first picture.
  if (is_live(source)) add({"-analyzeduration", "500000"});
  add({"-i", is_live(source) ? source : "file:" + source});
  add({"-map", "0:v:0", "-vf", "settb=AVTB,showinfo=checksum=0", rate_option, "passthrough"});
  add({"-f", "image2pipe", "-c:v", "ppm", "-pix_fmt", "rgb24", "-threads", "1"});
  add({"-flush_packets", "1", "pipe:1"});
  return command;
}

/// Runs between fork and exec, so it may neither allocate nor lock.
[[noreturn]] void exec_child(char* const* command, pid_t parent, int frames, int log) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  setpgid(0, 0);  // Keeps Ctrl-C from the child, whose exit the parent would report as an error.
  dup2(frames, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  close_range(STDERR_FILENO + 1, ~0U, 0);
  execv(command[0], command);
  _exit(127);
}

}  // namespace

std::string find_ffmpeg(const std::string& source) {
  const auto path = environment_variable("PATH");
  std::istringstream folders(path.empty() ? "/usr/bin" : path);
  for (std::string folder; std::getline(folders, folder, ':');) {
    auto program = folder + "/ffmpeg";
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  throw input_error(
      "{}: video needs the ffmpeg program, which is not on the PATH; install it with: sudo apt-get "
      "install ffmpeg",
      source);
}

std::string without_credentials(std::string text) {
  for (auto at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
    at += 3;
    const auto sign = text.substr(at, text.find_first_of("/ ", at) - at).rfind('@');
    if (sign != std::string::npos) text.erase(at, sign + 1);
  }
  return text;
}

ffmpeg_run::ffmpeg_run(const std::string& source, int stop, bool before_5_1)
    : live_(is_live(source)), stop_(stop) {
  auto command = command_for(source, before_5_1 ? "-vsync" : "-fps_mode");
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();

  std::array frames{-1, -1};
  std::array log{-1, -1};
  const auto parent = getpid();
  if (pipe2(frames.data(), O_CLOEXEC) == 0 && pipe2(log.data(), O_CLOEXEC) == 0) child_ = fork();
  if (child_ == 0) exec_child(words.data(), parent, frames[1], log[1]);
  const int cause = errno;
  for (const int end : {frames[1], log[1]}) close(end);
  if (child_ < 0) {
    for (const int end : {frames[0], log[0]}) close(end);
    throw std::system_error(cause, std::generic_category(), "cannot start ffmpeg");
  }
  frames_ = frames[0];
  log_ = log[0];
  fcntl(log_, F_SETFL, O_NONBLOCK);
  fcntl(frames_, F_SETPIPE_SZ, pipe_bytes);
}

ffmpeg_run::~ffmpeg_run() {
  if (child_ > 0) {
    kill(child_, SIGKILL);
    await_exit();
  }
  close(frames_);
  close(log_);
}

std::optional<video_frame> ffmpeg_run::next() {
  std::string header;
  for (int i = 0; i < 3; ++i) {
    const auto line = header_line();
    if (!line) return {};
    header += *line;
  }
  std::string magic;
  std::size_t width = 0;
  std::size_t height = 0;
  std::istringstream(header) >> magic >> width >> height;
  video_frame frame{.pixels = blank_picture(height, width, "ffmpeg's output")};
  if (!fill(frame.pixels.rgb)) return {};
  read_log();
  if (!times_.empty()) {
    frame.time = times_.front();
    times_.pop_front();
  }
  return frame;
}

std::optional<std::string> ffmpeg_run::header_line() {
  std::string line;
  while (!line.ends_with('\n')) {
    std::uint8_t letter = 0;
    if (!fill({&letter, 1})) return {};
    line.push_back(static_cast<char>(letter));
  }
  return line;
}

bool ffmpeg_run::fill(std::span<std::uint8_t> out) {
  while (!out.empty()) {
    std::array watched{pollfd{frames_, POLLIN, 0}, pollfd{log_open_ ? log_ : -1, POLLIN, 0},
                       pollfd{stop_, POLLIN, 0}};
    const int patience = live_ ? longest_silence_ms : longest_wait_for_a_file_ms;
    if (poll(watched.data(), watched.size(), patience) == 0) {
      record_error(fmt::format("no picture for {} seconds", patience / 1000));
      return false;
    }
    if (watched[2].revents != 0) return false;
    if (watched[1].revents != 0) read_log();
    if (watched[0].revents == 0) continue;
    const auto got = read(frames_, out.data(), out.size());
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) {
      // It closes its output only as it exits, but its log may have more lines.
      fcntl(log_, F_SETFL, 0);
      read_log();
      await_exit();
      return false;
    }
    out = out.subspan(static_cast<std::size_t>(got));
  }
  return true;
}

void ffmpeg_run::read_log() {
  std::array<char, 4096> chunk{};
  ssize_t got = 0;
  while ((got = read(log_, chunk.data(), chunk.size())) > 0) {
    for (const char letter : std::span(chunk).first(static_cast<std::size_t>(got))) {
      if (letter == '\n') {
        parse_log_line(std::exchange(unfinished_line_, {}));
      } else if (unfinished_line_.size() < chunk.size()) {
        unfinished_line_.push_back(letter);
      }
    }
  }
  log_open_ = got != 0;
}

void ffmpeg_run::parse_log_line(const std::string& line) {
  constexpr std::string_view stamp = " pts:";
  if (const auto at = line.find(stamp); at != std::string::npos && line.find("showinfo") < at) {
    std::int64_t microseconds = 0;
    times_.emplace_back();
    if (std::istringstream(line.substr(at + stamp.size())) >> microseconds) {
      times_.back() = std::chrono::microseconds(microseconds);
    }
  }
  for (const std::string_view level : {"[error] ", "[fatal] "}) {
    if (const auto at = line.find(level); at != std::string::npos) {
      record_error(line.substr(at + level.size()));
    }
  }
}

void ffmpeg_run::record_error(const std::string& cause) {
  if (error_.empty()) error_ = without_credentials(cause);
}

void ffmpeg_run::await_exit() {
  if (child_ < 0) return;
  int status = 0;
  while (waitpid(child_, &status, 0) < 0 && errno == EINTR) continue;
  child_ = -1;
  if (status != 0) record_error("ffmpeg failed");
}

}  // namespace covey
