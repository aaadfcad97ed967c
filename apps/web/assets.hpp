#pragma once

#include <string_view>

namespace covey {

/// A file of this folder, or Chart.js, as it was built into the program.
std::string_view web_asset(std::string_view name);

}  // namespace covey
