#pragma once

#include <cstdint>

namespace covey {

/// With fewer in a sum, one worker could work out another's update.
inline constexpr std::uint32_t usual_min_workers = 3;
inline constexpr double usual_delta = 1e-5;

/// How a job protects its workers' updates. A number that is zero is not set.
struct privacy_settings {
  bool secure = false;
  std::uint32_t min_workers = 0;  ///< In a sum.
  bool shared_code = false;       ///< Each round carries only some positions, the same for all.
  double clip = 0;                ///< The longest update.
  double noise = 0;               ///< Its deviation over `clip`. Unset: as `epsilon` allows.
  double epsilon = 0;
  double delta = 0;

  bool clips() const { return clip > 0; }
  bool protects() const { return secure || clips(); }
};

}  // namespace covey
