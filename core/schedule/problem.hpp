#pragma once

#include <cstdint>
#include <vector>

// DynaComm's cost model: one network and one CPU, each doing one thing at a time.

namespace covey {

/// Each list holds a time for each layer, first layer first. All times are finite, not negative
/// and in one unit.
struct schedule_problem {
  double overhead = 0;  ///< What a transfer costs beyond its layers' times.
  std::vector<double> pull, forward, backward, push;
};

/// Counts of layers in the order of execution, so backward ones start from the last layer.
using segments = std::vector<std::uint32_t>;

struct transfer_plan {
  segments forward, backward;

  bool operator==(const transfer_plan&) const = default;
};

struct interval {
  double begin = 0;
  double end = 0;
};

struct segment_times {
  interval transfer;  ///< With its overhead.
  interval compute;
};

// All four throw `std::invalid_argument` unless the lists are equally long, and the segments are
// not empty and add up to that length. A pass starts at time 0.

std::vector<segment_times> forward_timeline(const schedule_problem& problem, const segments& cuts);
std::vector<segment_times> backward_timeline(const schedule_problem& problem, const segments& cuts);

/// When the last layer has been computed.
double forward_time(const schedule_problem& problem, const segments& cuts);
/// When the first layer has been pushed.
double backward_time(const schedule_problem& problem, const segments& cuts);

}  // namespace covey
