#pragma once

#include <cstdint>

#include "core/partition/stage_index.hpp"
#include "core/units.hpp"

namespace covey {

/// With neither member set, the search gave up.
struct conflict_outcome {
  bool ruled_out = false;  ///< No placement is within the period.
  placement relaxed;       ///< Meets the limits that the search knows, and may break the others.
};

/// Tries to prove that no placement is within the period, from the loads of processors and links
/// alone. It places `layer_groups` in any order, the most constrained first, so a few groups that
/// cannot be placed together are found wherever in the model they are. A visit is one group placed.
conflict_outcome search_conflicts(const stage_index& index, double period, std::uint64_t visits,
                                  instant deadline);

}  // namespace covey
