#include "apps/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <mutex>

namespace covey {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";

std::mutex screen_mutex;
std::string status;

void write_error(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

/// A line that wrapped could not be rewritten.
std::string_view fit_to_screen(std::string_view line) {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return line;
  unsigned columns = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool starts_letter = (static_cast<unsigned char>(line[at]) & 0xc0) != 0x80;
    if (starts_letter && ++columns == size.ws_col) return line.substr(0, at);
  }
  return line;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    result += code < 0x20 || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return result;
}

void say(std::string_view line) {
  const std::scoped_lock lock(screen_mutex);
  write_error(fmt::format("{}{}\n{}", status.empty() ? "" : clear_line, printable(line), status));
}

void show_status(std::string_view line) {
  if (!on_terminal()) return;
  const std::scoped_lock lock(screen_mutex);
  status = fit_to_screen(line);
  write_error(fmt::format("{}{}", clear_line, status));
}

bool on_terminal() { return isatty(STDERR_FILENO) != 0; }

std::string format_count(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_bytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} B", bytes);
  for (const auto* unit : {"kB", "MB", "GB"}) {
    bytes /= 1000;
    if (bytes < 999.5) return fmt::format("{:.3g} {}", bytes, unit);
  }
  return fmt::format("{:.1f} TB", bytes / 1000);
}

std::string format_time(seconds time) {
  const auto count = time.count();
  if (count < 10) return fmt::format("{:.1f} s", count);
  if (count < 120) return fmt::format("{:.0f} s", count);
  return count < 7200 ? fmt::format("{:.0f} min", count / 60)
                      : fmt::format("{:.1f} h", count / 3600);
}

}  // namespace covey
