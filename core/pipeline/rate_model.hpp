#pragma once

#include <vector>

#include "core/partition/problem.hpp"
#include "core/pipeline/plan.hpp"

// Predicts items a second, with what the search does not count: each message's own cost, and the
// cores that local nodes share.
namespace covey {

/// What a message costs each of its two ends on a typical core, in system calls and waking threads.
inline constexpr double message_seconds = 4e-5;

/// The copies into and out of a message and a socket.
inline constexpr double copy_seconds_per_byte = 4e-10;

struct predicted_rate {
  double by_nodes = 0;  ///< If each had cores of its own.
  double by_cores = 0;  ///< By the cores of the hub's machine.

  double value() const { return std::min(by_nodes, by_cores); }
};

/// The references must outlive it.
class rate_model {
public:
  rate_model(const partition_problem& problem, const cluster_figures& figures);

  /// How many items should travel together, so that messages cost little beside the model.
  std::size_t bundle() const { return bundle_; }

  predicted_rate of(const placement& nodes) const;

  /// By node, where each that can hold the model has a copy. With `only_useful`, a copy that adds
  /// little is left out.
  std::vector<double> of_copies(bool only_useful) const;

private:
  std::vector<double> of_copies_in(const partition_problem& problem) const;

  const partition_problem& problem_;
  const cluster_figures& figures_;
  std::size_t bundle_ = 1;
};

}  // namespace covey
