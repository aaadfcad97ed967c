#pragma once

#include <cstdint>

#include "core/partition/stage_index.hpp"
#include "core/units.hpp"

namespace covey {

struct local_search_goal {
  double period = 0;        ///< The first target, above zero. Each placement found lowers it.
  double least_period = 0;  ///< No placement is within less.
  std::uint64_t moves = 0;
  std::uint64_t seed = 0;
  instant deadline = instant(seconds(no_limit));
};

/// Moves runs of layers between nodes at random until nothing is over the target period. The start
/// need not be valid. Returns the best valid placement within the first target, or else an empty
/// one. The same goal gives the same answer, unless the deadline comes first.
placement local_search(const stage_index& index, const placement& start,
                       const local_search_goal& goal);

}  // namespace covey
