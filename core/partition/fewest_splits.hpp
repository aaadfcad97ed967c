#pragma once

#include <cstdint>

#include "core/partition/search.hpp"

namespace covey {

/// Of the valid placements within the period, of which `nodes` is one, one with the fewest splits,
/// or else the fewest that were found by the deadline. `moves` sets the effort of local search.
/// Only `nodes` and `visited` are set in the outcome.
search_outcome fewest_splits(const stage_index& index, placement nodes, double period,
                             std::uint64_t moves, instant deadline);

/// Gives stages to their neighbours' nodes wherever the placement stays valid and within the
/// period.
placement merge_stages(const stage_index& index, placement nodes, double period, instant deadline);

}  // namespace covey
