#pragma once

#include <deque>

#include "core/units.hpp"

namespace covey {

/// Estimates how far another node's clock is ahead of this one's, from the times in its replies. It
/// uses the recent reply with the shortest round trip, and is right to within half of that.
class clock_offset {
public:
  void note(instant asked, instant theirs, instant answered);

  /// Zero if the replies are consistent with zero, since nodes on one machine share a clock.
  seconds value() const;

private:
  struct sample {
    seconds offset;
    seconds round_trip;
  };

  std::deque<sample> samples_;
};

}  // namespace covey
