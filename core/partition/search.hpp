#pragma once

#include <cstdint>
#include <limits>

#include "core/partition/stage_index.hpp"
#include "core/units.hpp"

namespace covey {

/// Periods that differ by less than this share count as equal.
inline constexpr double period_tolerance = 1e-9;

struct search_goal {
  double period = no_limit;  ///< Only placements within it count.
  std::size_t splits = std::numeric_limits<std::size_t>::max();  ///< Applies besides `max_splits`.
  bool any = false;  ///< Stop at the first placement. Otherwise each one lowers the period.
  std::uint64_t visits = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t visits_after_find =
      std::numeric_limits<std::uint64_t>::max();  ///< With a `suffix_bound`.
  instant deadline = instant(seconds(no_limit));
  /// The visits made, regardless of the deadline, before the search builds a `suffix_bound`.
  std::uint64_t quick_visits = 10'000;
};

struct search_outcome {
  placement nodes;  ///< Empty if none was found.
  double period = no_limit;
  bool settled = false;  ///< The search finished, so it missed nothing that meets the goal.
  std::uint64_t visited = 0;
};

/// Depth-first branch and bound, a stage at a time. A visit is one stage begun on one node.
search_outcome search_placements(const stage_index& index, const search_goal& goal);

}  // namespace covey
