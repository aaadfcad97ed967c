#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "apps/plain_text.hpp"
#include "core/error.hpp"

// Messages and progress go to standard error. Any thread may call these.

namespace covey {

/// Quiet leaves only warnings and errors. Throws `input_error` for both at once.
void set_verbosity(bool quiet, bool verbose);
bool is_verbose();

/// Prints a line above the status line. Control characters are shown as escapes, since names and
/// reasons may come from another machine.
void say(std::string_view line);
inline void warn(const std::string& text) { say("warning: " + text); }

/// Prints the error, and returns the exit status for it.
int report_failure(const failure& error);

/// Rewrites the last line of a terminal, with a bar if the share that is done is known. A pipe gets
/// the plain line, every two seconds.
void show_progress(std::string_view line, std::optional<double> share);
void clear_progress();

enum class text_style : std::uint8_t { bold = 1, dim = 2, red = 31, yellow = 33, cyan = 36 };

/// Whether the descriptor is a terminal, `NO_COLOR` is not set, and `TERM` is not "dumb".
bool supports_colour(int descriptor);
std::string styled(text_style colour, std::string_view text);

/// The text that redraws a terminal's whole screen with as many of the lines as fit.
std::string redraw_screen(const std::vector<std::string>& lines, int descriptor);

}  // namespace covey
