#pragma once

#include <deque>
#include <map>

#include "core/pipeline/plan.hpp"

namespace covey {

/// Holds the stations' real pace against the figures, and corrects the figures when they part.
class speed_corrector {
public:
  /// Starts afresh. Each plan doubles the evidence that the next correction needs, up to a limit,
  /// so that a node whose speed swings does not keep the weights moving.
  void follow(const pipeline_plan& plan);

  /// True if it has changed the layer times in `figures`, and the plan is worth a second look.
  bool correct(cluster_figures& figures, std::uint32_t node, seconds busy);

private:
  struct station {
    std::vector<layer_run> stages;
    std::deque<double> ratios;  ///< Real over expected, the latest few.
  };

  std::map<std::uint32_t, station> stations_;
  std::size_t evidence_ = 0;  ///< In reports.
};

}  // namespace covey
