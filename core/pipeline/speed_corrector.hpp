#pragma once

#include <deque>
#include <map>

#include "core/pipeline/plan.hpp"

namespace covey {

/// Compares the stations' measured times with the predicted ones, and corrects the layer times when
/// they differ.
class speed_corrector {
public:
  /// Starts again for a new plan. Each plan doubles the reports that the next correction needs, up
  /// to a limit, so that a node whose speed varies does not keep the weights moving.
  void follow(const pipeline_plan& plan);

  /// Takes a station's time for one item. True if that changed the layer times in `figures`, so
  /// that a new plan may be better.
  bool correct(cluster_figures& figures, std::uint32_t node, seconds busy, double more_rows = 0);

private:
  struct station {
    std::vector<layer_run> stages;
    std::deque<double> ratios;  ///< Measured over predicted time, for the latest reports.
  };

  std::map<std::uint32_t, station> stations_;
  std::size_t reports_needed_ = 0;
};

}  // namespace covey
