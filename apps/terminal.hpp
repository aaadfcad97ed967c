#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/plain_text.hpp"

// Everything for people goes to standard error. Any thread may call these.

namespace covey {

/// Quiet leaves only warnings and errors. Throws `input_error` for both at once.
void set_verbosity(bool quiet, bool verbose);
bool is_verbose();

/// Prints a line above the status line. Control characters are shown as escapes, since names and
/// reasons may come from another machine.
void say(std::string_view line);

/// Rewrites the last line of a terminal, with a bar if the share that is done is known. A pipe gets
/// the plain line, every two seconds.
void show_progress(std::string_view line, std::optional<double> share);
void clear_progress();

enum class ink : std::uint8_t { bold = 1, dim = 2, red = 31, yellow = 33, cyan = 36 };

/// Whether that is a terminal, and neither `NO_COLOR` nor `TERM` objects.
bool takes_colour(int descriptor);
std::string painted(ink colour, std::string_view text);

/// What replaces a terminal's whole screen with as much of the lines as fits.
std::string screenful(const std::vector<std::string>& lines, int descriptor);

}  // namespace covey
