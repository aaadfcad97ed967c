#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/schedule/problem.hpp"

// The forward and the backward pass in one form, for the cost model and the planners.

namespace covey {

/// The network or the CPU.
struct pass_resource {
  double overhead = 0;         ///< For each segment.
  std::vector<double> totals;  ///< Of the first 0, 1, 2 ... layers in the order of execution.

  /// For a segment of the layers [begin, end).
  double time(std::size_t begin, std::size_t end) const {
    return overhead + (totals[end] - totals[begin]);
  }
};

/// Every segment occupies `first`, and then `second`.
struct pass {
  pass_resource first;
  pass_resource second;

  std::uint32_t layers() const { return static_cast<std::uint32_t>(first.totals.size() - 1); }
};

// All three throw `std::invalid_argument` for lists of unequal length.

pass forward_pass(const schedule_problem& problem);
pass backward_pass(const schedule_problem& problem);

/// The forward pass with time reversed: compute, then transfer, from the last layer. A list of
/// segments takes as long here as the reversed list takes in the forward pass.
pass mirrored_forward_pass(const schedule_problem& problem);

}  // namespace covey
