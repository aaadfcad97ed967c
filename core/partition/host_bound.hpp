#pragma once

#include <vector>

#include "core/partition/host_trial.hpp"
#include "core/partition/stage_index.hpp"
#include "core/units.hpp"

namespace covey {

/// A bound on the period: some node must run the heaviest of the `layer_groups`, and `host_may_fit`
/// may refuse them all. The index must outlive it.
class host_bound {
public:
  /// After the deadline it rules out little.
  host_bound(const stage_index& index, instant deadline);

  /// False only if no placement within the period has the layer on the node.
  bool may_host(std::size_t node, std::size_t layer, double period) const;

  /// One layer of each of the few heaviest `layer_groups`, heaviest first.
  std::vector<std::size_t> hardest_layers(double period) const;

  /// True only if no placement is within the period.
  bool rules_out(double period) const;

  /// A period from `low` to `high` that no placement beats, given that none beats `low`.
  double least_period(double low, double high) const;

private:
  bool groups_fit(double period) const;
  double least_period_for(std::size_t layer, double low, double high) const;

  const stage_index& index_;
  instant deadline_;
  std::vector<layer_slots> slots_;  ///< By layer.
};

}  // namespace covey
