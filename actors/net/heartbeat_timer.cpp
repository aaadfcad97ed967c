#include "actors/net/heartbeat_timer.hpp"

#include <algorithm>

namespace covey {
namespace {

/// It does not shrink with the timeout, since pings overtake bulk and could fill a slow link.
constexpr seconds ping_interval{1};

}  // namespace

std::optional<heartbeat_timer::beat> heartbeat_timer::next(seconds timeout) {
  if (silence_ >= timeout) return std::nullopt;
  const beat due{std::min(timeout / 10, ping_interval), until_ping_ <= seconds::zero()};
  silence_ += due.interval;
  until_ping_ = (due.pings ? ping_interval : until_ping_) - due.interval;
  return due;
}

}  // namespace covey
