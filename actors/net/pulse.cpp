#include "actors/net/pulse.hpp"

#include <algorithm>

namespace covey {
namespace {

/// However short the timeout is, since pings overtake bulk and could fill a slow link.
constexpr seconds ping_interval{1};

}  // namespace

std::optional<pulse::beat> pulse::next(seconds timeout) {
  if (silence_ >= timeout) return std::nullopt;
  const beat due{std::min(timeout / 10, ping_interval), until_ping_ <= seconds::zero()};
  silence_ += due.interval;
  until_ping_ = (due.pings ? ping_interval : until_ping_) - due.interval;
  return due;
}

}  // namespace covey
