#pragma once

#include <deque>

#include "core/units.hpp"

namespace covey {

/// How far another node's clock is ahead of this one's, from questions that it has answered. The
/// quickest of the latest few counts, and is right to within half of its round trip.
class clock_offset {
public:
  void note(instant asked, instant theirs, instant answered);

  /// Zero unless the answers rule that out, since nodes on one machine share a clock.
  seconds value() const;

private:
  struct sample {
    seconds offset;
    seconds round_trip;
  };

  std::deque<sample> samples_;
};

}  // namespace covey
