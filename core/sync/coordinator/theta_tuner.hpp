#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "core/sync/coordinator/variance_estimator.hpp"
#include "core/units.hpp"

namespace covey {

/// The round length that makes a run shortest, where a synchronisation takes as long as `cost`
/// steps and `done` steps have been taken. A run of S steps pays for S / length synchronisations,
/// and is lengthened by a few rounds' worth of steps, for staleness and for passing its target
/// between two commits. The sum is least at the root of cost times `horizon`, a part of S.
double wanted_round_length(double cost, std::uint64_t done);

/// `theta = "auto"`: steers Θ so that rounds have the wanted length. The cost of a synchronisation
/// is measured as the gap that it leaves between two readings of the variance.
class theta_tuner {
public:
  explicit theta_tuner(double initial) : theta_tuner(initial, initial) {}
  theta_tuner(double initial, double present) : initial_(initial), theta_(present) {}

  /// Notes a reading that came in at `time`, and returns the Θ to hold it against. That changes
  /// only with the first reading of a round.
  double observe(const variance_reading& reading, instant time);

  /// The round has run well past its wanted length, so Θ was set too high.
  bool overdue() const { return static_cast<double>(last_.step) >= overdue_at_; }

  /// The round that began after step `start` is over, and its steps took `pace` each.
  void close_round(std::uint64_t start, seconds pace) { closed_ = {start, pace}; }

  /// A fault lies between the last reading and the next, so their gap says nothing.
  void skip_gap() { closed_.reset(); }

private:
  struct closed_round {
    std::uint64_t start;
    seconds pace;
  };

  void retune(const closed_round& round, const variance_reading& first, instant time);

  double initial_;
  double theta_;
  double overdue_at_ = std::numeric_limits<double>::infinity();
  variance_reading last_;
  instant last_time_;
  std::optional<closed_round> closed_;
};

}  // namespace covey
