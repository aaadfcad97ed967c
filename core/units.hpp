#pragma once

#include <chrono>

namespace covey {

using seconds = std::chrono::duration<double>;
using instant = std::chrono::time_point<std::chrono::steady_clock, seconds>;

inline double milliseconds(seconds time) { return 1e3 * time.count(); }

inline instant now() { return std::chrono::steady_clock::now(); }

}  // namespace covey
