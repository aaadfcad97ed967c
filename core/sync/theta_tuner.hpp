#pragma once

#include <cstdint>
#include <optional>

#include "core/sync/variance_watch.hpp"
#include "core/units.hpp"

namespace covey {

/// The round length at which synchronising costs as much time as it saves. A synchronisation that
/// takes `cost` steps' time is paid once a round; a run of about `horizon` steps is lengthened, by
/// staleness and by overshooting its target, by some part of a round.
double wanted_round_length(double cost, double horizon);

/// `theta = "auto"`: steers Θ so that rounds have the wanted length. The cost of a synchronisation
/// is measured as the gap that it leaves between two readings of the variance.
class theta_tuner {
public:
  theta_tuner(double initial, std::uint64_t epoch_steps);

  /// Notes a reading that came in at `time`, and returns the Θ to hold it against. That changes
  /// only with the first reading of a round.
  double observe(const variance_reading& reading, instant time);

  /// The round that began after step `start` is over, and its steps took `pace` each.
  void close_round(std::uint64_t start, seconds pace);

private:
  struct closed_round {
    std::uint64_t start;
    seconds pace;
  };

  double initial_;
  double theta_;
  std::uint64_t epoch_steps_;
  variance_reading last_;
  instant last_time_;
  std::optional<closed_round> closed_;
};

}  // namespace covey
