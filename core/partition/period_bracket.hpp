#pragma once

#include <cstdint>

#include "core/partition/host_bound.hpp"

namespace covey {

/// The optimal period lies from `least` to `period`, which the valid placement `nodes` has.
struct period_bracket {
  double least = 0;
  double period = no_limit;
  placement nodes;
};

/// Narrows the bracket from both ends, by the methods that stay cheap with many nodes: heuristics
/// for the placement, and relaxed problems for the bound. `moves` of local search set the effort of
/// all. The same arguments give the same answer, unless the deadline comes first.
period_bracket tighten(const stage_index& index, const host_bound& bound, period_bracket bracket,
                       std::uint64_t moves, instant deadline);

}  // namespace covey
