#pragma once

#include <map>
#include <optional>

#include "actors/net/link.hpp"

namespace covey {

/// Tells from the tensors that arrive how fast each link now is.
class usage_gauge {
public:
  /// Call it when a tensor's part has come. It answers about once a second for a link in use.
  std::optional<link_usage> note(std::uint32_t peer, const link& from) {
    const auto time = now();
    auto& last = marks_[peer];
    if (last.connection == from && time < last.time + seconds(1)) return std::nullopt;
    const auto before = std::exchange(last, {from, time, from.meter().sample().pulled});
    const auto under_way = last.totals.time - before.totals.time;
    if (before.connection != from || under_way <= seconds::zero()) return std::nullopt;
    return link_usage{peer, (last.totals.bytes - before.totals.bytes) / under_way.count(),
                      under_way / (time - before.time)};
  }

private:
  struct mark {
    link connection;
    instant time;
    transfer_totals totals;
  };

  std::map<std::uint32_t, mark> marks_;
};

}  // namespace covey
