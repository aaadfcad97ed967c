#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/units.hpp"

// Everything for people goes to standard error. Any thread may call these.

namespace covey {

/// Prints a line above the status line. Control characters are shown as escapes, since names and
/// reasons may come from another machine.
void say(std::string_view line);

/// Rewrites the last line of a terminal; empty text removes it. Does nothing in a pipe.
void show_status(std::string_view line);

/// With control characters as escapes.
std::string printable(std::string_view text);

bool on_terminal();

std::string format_count(std::uint64_t count);
/// "1 step", "2,000 steps".
std::string format_count(std::uint64_t count, std::string_view noun);
std::string format_bytes(double bytes);
std::string format_time(seconds time);

}  // namespace covey
