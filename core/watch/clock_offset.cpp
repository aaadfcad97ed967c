#include "core/watch/clock_offset.hpp"

#include <algorithm>

namespace covey {

void clock_offset::note(instant asked, instant theirs, instant answered) {
  constexpr std::size_t kept = 32;
  const auto round_trip = answered - asked;
  samples_.push_back({theirs - (asked + round_trip / 2), round_trip});
  if (samples_.size() > kept) samples_.pop_front();
}

seconds clock_offset::value() const {
  if (samples_.empty()) return {};
  const auto best = std::ranges::min(samples_, {}, &sample::round_trip);
  return std::chrono::abs(best.offset) <= best.round_trip / 2 ? seconds() : best.offset;
}

}  // namespace covey
