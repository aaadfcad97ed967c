#pragma once

#include "core/partition/stage_index.hpp"
#include "core/units.hpp"

namespace covey {

/// Looks for a valid placement within the period that gives each of the fastest nodes at most one
/// stage. It is a beam search over the order of the nodes: each takes as many layers as it can, and
/// the `width` orders that have wasted least go on. Empty if it finds none, which proves nothing.
placement beam_search_chain(const stage_index& index, double period, std::size_t width,
                            instant deadline);

}  // namespace covey
