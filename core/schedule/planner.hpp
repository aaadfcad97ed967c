#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/schedule/problem.hpp"

namespace covey {

enum class schedule_kind : std::uint8_t {
  dynacomm,    ///< The least time, and for that time the fewest transfers.
  sequential,  ///< One segment.
  layerwise,   ///< A segment for each layer.
  ibatch,      ///< Greedy, in the style of iBatch.
};

inline constexpr std::array<std::string_view, 4> schedule_names{"dynacomm", "sequential",
                                                                "layerwise", "ibatch"};

/// Takes O(L²) for L layers. Throws `std::invalid_argument` for lists of unequal or zero length.
transfer_plan plan_transfers(schedule_kind kind, const schedule_problem& problem);

// The planners behind `plan_transfers`, for problems with at least one layer.
transfer_plan plan_dynacomm(const schedule_problem& problem);
transfer_plan plan_ibatch(const schedule_problem& problem);

}  // namespace covey
