#pragma once

#include <cstdint>

#include "core/partition/problem.hpp"

// The partitioning problem once more, as plainly as it can be written.

namespace covey::testing {

double plain_period(const partition_problem& problem, const placement& nodes);
std::size_t count_splits(const placement& nodes);

/// The most by which a node's memory is exceeded. Infinite if a pin or `max_splits` is broken.
double plain_excess(const partition_problem& problem, const placement& nodes);

struct exhaustive_answer {
  double period = no_limit;
  std::size_t splits = 0;  ///< The fewest that reach the period.
  double shortfall = no_limit;
};

exhaustive_answer try_every_placement(const partition_problem& problem);

/// A DAG with skip connections, on nodes that have each feature of the problem by chance.
partition_problem random_problem(std::uint64_t seed, int most_layers, int most_nodes);

}  // namespace covey::testing
