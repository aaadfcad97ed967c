#include "apps/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <mutex>

#include "apps/command.hpp"
#include "core/environment.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";
constexpr seconds line_interval_in_a_pipe{2};

std::atomic<bool> quiet_mode = false;
std::atomic<bool> verbose_mode = false;

std::mutex screen_mutex;
std::string status;
std::optional<instant> last_progress;

void write_error(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

bool supports_escapes(int descriptor) {
  return isatty(descriptor) != 0 && environment_variable("TERM") != "dumb";
}

winsize screen_of(int descriptor) {
  winsize size{};
  const bool known =
      ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0;
  return known ? size : winsize{.ws_row = 24, .ws_col = 80};
}

std::size_t width_of(std::string_view text) { return take_characters(text).size(); }

/// Cuts a line so that it does not wrap, since a wrapped line cannot be rewritten. Colour codes
/// have no width, and are all kept.
std::string truncated(std::string_view line, std::size_t columns) {
  std::u32string kept;
  std::size_t width = 0;
  bool in_escape = false;
  for (const auto code : take_characters(line)) {
    in_escape = in_escape || code == U'\x1b';
    if (in_escape || ++width < columns) kept += code;
    in_escape = in_escape && code != U'm';
  }
  return to_utf8(kept);
}

std::string bar(double share, std::size_t width) {
  const auto done = static_cast<std::size_t>(share * static_cast<double>(width));
  std::string full;
  std::string empty;
  for (std::size_t at = 0; at < width; ++at) at < done ? full += "━" : empty += "─";
  return supports_colour(STDERR_FILENO)
             ? styled(text_style::cyan, full) + styled(text_style::dim, empty)
             : full + empty;
}

}  // namespace

void set_verbosity(bool quiet, bool verbose) {
  if (quiet && verbose) throw input_error("--quiet and --verbose contradict each other");
  quiet_mode = quiet;
  verbose_mode = verbose;
}

bool is_verbose() { return verbose_mode; }

bool supports_colour(int descriptor) {
  return supports_escapes(descriptor) && environment_variable("NO_COLOR").empty();
}

std::string styled(text_style colour, std::string_view text) {
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

void say(std::string_view line) {
  const bool error = line.starts_with("error:");
  const bool trouble = error || line.starts_with("warning:");
  if (quiet_mode && !trouble) return;
  auto text = printable(line);
  if ((trouble || line.starts_with("Hint:")) && supports_colour(STDERR_FILENO)) {
    const auto label = text.find(':') + 1;
    text.replace(0, label,
                 styled(error     ? text_style::red
                        : trouble ? text_style::yellow
                                  : text_style::cyan,
                        text.substr(0, label)));
  }
  const std::scoped_lock lock(screen_mutex);
  write_error(fmt::format("{}{}\n{}", status.empty() ? "" : clear_line, text, status));
}

int report_failure(const failure& error) {
  say("error: " + error.reason);
  return error.bad_input ? exit_bad_input : exit_failed;
}

void show_progress(std::string_view line, std::optional<double> share) {
  if (quiet_mode) return;
  const std::scoped_lock lock(screen_mutex);
  if (!supports_escapes(STDERR_FILENO)) {
    if (!last_progress) last_progress = now();
    if (now() < *last_progress + line_interval_in_a_pipe) return;
    last_progress = now();
    return write_error(printable(line) + '\n');
  }
  const std::size_t columns = screen_of(STDERR_FILENO).ws_col;
  status = printable(line);
  if (share) {
    const auto done = std::clamp(*share, 0.0, 1.0);
    const auto room = columns - std::min(columns, width_of(status) + 8);
    status =
        fmt::format("{} {:>3.0f}%  {}", bar(done, std::clamp<std::size_t>(room / 8 * 8, 8, 24)),
                    std::floor(100 * done), status);
  }
  status = truncated(status, columns);
  write_error(fmt::format("{}{}", clear_line, status));
}

void clear_progress() {
  const std::scoped_lock lock(screen_mutex);
  if (!status.empty()) write_error(std::string(clear_line));
  status.clear();
}

std::string redraw_screen(const std::vector<std::string>& lines, int descriptor) {
  const auto screen = screen_of(descriptor);
  const std::size_t room = std::max(screen.ws_row - 1, 2);
  const auto shown = lines.size() <= room ? lines.size() : room - 1;
  std::string text = "\x1b[H";
  for (std::size_t at = 0; at < shown; ++at)
    text += truncated(lines[at], screen.ws_col) + "\x1b[K\n";
  if (shown < lines.size()) text += fmt::format("and {} more lines\x1b[K\n", lines.size() - shown);
  return text + "\x1b[J";
}

}  // namespace covey
