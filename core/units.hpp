#pragma once

#include <chrono>
#include <ctime>

namespace covey {

using seconds = std::chrono::duration<double>;
using instant = std::chrono::time_point<std::chrono::steady_clock, seconds>;

inline double milliseconds(seconds time) { return 1e3 * time.count(); }

inline instant now() { return std::chrono::steady_clock::now(); }

inline seconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace covey
