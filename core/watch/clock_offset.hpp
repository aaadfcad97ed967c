#pragma once

#include <algorithm>
#include <deque>

#include "core/units.hpp"

namespace covey {

/// Estimates how far another node's clock is ahead of this one's, from the times in its replies. It
/// uses the recent reply with the shortest round trip, and is right to within half of that.
class clock_offset {
public:
  void note(instant asked, instant theirs, instant answered) {
    const auto round_trip = answered - asked;
    samples_.push_back({theirs - (asked + round_trip / 2), round_trip});
    if (samples_.size() > samples_kept) samples_.pop_front();
  }

  /// Zero if the replies are consistent with zero, since nodes on one machine share a clock.
  seconds value() const {
    if (samples_.empty()) return {};
    const auto best = std::ranges::min(samples_, {}, &sample::round_trip);
    return std::chrono::abs(best.offset) <= best.round_trip / 2 ? seconds() : best.offset;
  }

private:
  struct sample {
    seconds offset;
    seconds round_trip;
  };

  static constexpr std::size_t samples_kept = 32;
  std::deque<sample> samples_;
};

}  // namespace covey
