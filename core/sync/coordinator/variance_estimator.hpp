#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "core/monitor/monitor.hpp"
#include "core/sync/protocol.hpp"

namespace covey {

/// H after one step.
struct variance_reading {
  std::uint64_t step = 0;
  double estimate = 0;
};

/// Turns one round's monitor states, however they are batched and interleaved, into H for each
/// step in turn. The mean is summed in worker order.
class variance_estimator {
public:
  variance_estimator(monitor_kind kind, const round_plan& plan, const std::vector<member>& members);

  /// `position` is the sender's place among the members. Throws `protocol_error` for states that
  /// leave a gap, or that run further ahead than the lag allows.
  void receive(std::size_t position, const monitor_states& states);

  /// The next step's reading, once every member's state for it is in.
  std::optional<variance_reading> next();

private:
  struct lane {
    double weight = 0;
    std::deque<std::uint64_t> values;  ///< The bits of floats, unless they are masked.
  };

  monitor_kind kind_;
  std::uint32_t lag_;
  bool masked_;
  std::uint64_t read_through_;
  std::vector<lane> lanes_;
  std::size_t empty_lanes_;
  std::vector<double> mean_;
};

}  // namespace covey
