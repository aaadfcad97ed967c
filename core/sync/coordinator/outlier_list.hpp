#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "core/sync/protocol.hpp"

namespace covey {

/// The workers whose updates a shard leaves out. What else they report must not count either.
class outlier_list {
public:
  /// Returns those that no shard has left out before.
  std::vector<std::uint32_t> on_folded(std::uint32_t shard, const shard_folded& folded) {
    auto fresh = by_shard_[shard] = folded.left_out;
    std::erase_if(fresh, [&](auto rank) { return !ever_.insert(rank).second; });
    return fresh;
  }

  bool has(std::uint32_t rank) const {
    return std::ranges::any_of(
        by_shard_, [&](auto& each) { return std::ranges::count(each.second, rank) > 0; });
  }

  // The same from a worker that has not moved.

  static monitor_states without_drift(monitor_states states) {
    std::ranges::fill(states.values, 0.0F);
    return states;
  }

  static round_report without_drift(round_report report, const std::vector<float>& statistics) {
    if (report.statistics.size() == statistics.size()) report.statistics = statistics;
    if (auto& details = report.async) {
      for (auto* values : {&details->sketch, &details->head_sketch, &details->gradient_norms,
                           &details->update_norms})
        std::ranges::fill(*values, 0.0F);
    }
    return report;
  }

private:
  std::map<std::uint32_t, std::vector<std::uint32_t>> by_shard_;
  std::set<std::uint32_t> ever_;
};

}  // namespace covey
