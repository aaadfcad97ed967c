#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/sync/coordinator/round_policy.hpp"

namespace covey {

/// What a worker's latest transfers in one direction have cost. A busy machine makes single times
/// too long or too short, so these are medians. Both are zero before the first transfer.
class transfer_cost {
public:
  void add(seconds time, std::uint64_t bytes);
  seconds time() const { return seconds(median_of(times_)); }
  double seconds_per_byte() const { return median_of(costs_); }

private:
  using readings = std::array<double, 5>;

  double median_of(readings values) const;

  readings times_{};
  readings costs_{};
  std::size_t count_ = 0;
};

/// What the coordinator knows of a worker in rounds without lockstep.
struct async_worker : round_worker {
  /// The last version that it was sent. Unset until its first.
  std::optional<std::uint64_t> delivered;
  std::uint64_t held = 0;  ///< The last version that it is known to have merged.
  bool behind = false;     ///< It is sent no more, until it has merged what it has.
  bool late = false;       ///< It has missed a round, and is not waited for until it is heard from.
  double weight = 0;       ///< Its share of the data.

  std::uint64_t first_step = 0;  ///< The job's, when it joined.
  std::uint64_t reported_steps = 0;
  std::uint64_t steps_before_round = 0;  ///< Of those.
  std::uint64_t later_steps = 0;         ///< Since its last update, as far as is known.
  std::uint64_t allowance = 0;
  std::vector<float> state;  ///< The monitor's latest in this round, if any.

  // Its update. The report and the shards' answers come in any order.
  std::uint64_t reports = 0;
  std::uint64_t folds = 0;
  std::uint64_t folded_round = 0;
  std::uint64_t unfolded_steps = 0;
  std::uint64_t sent_bytes = 0;
  bool finishing = false;
  instant reported_at;
  bool in_round = false;  ///< All of it is in the open round.

  // Running means.
  double steps_per_second = 0;
  double steps_per_round = 0;
  seconds coding{};

  transfer_cost upload;
  transfer_cost download;

  bool is_active() const { return present && !finished; }
  bool update_under_way(std::uint32_t shards) const { return folds != reports * shards; }

  /// The job's step, had all workers kept its pace.
  std::uint64_t position() const { return first_step + reported_steps; }

  void take_report(const round_report& report, instant time);
  void close_round();
};

/// Divides `steps` among the active workers by their speeds, and adds each share to what the worker
/// has reported. One that is late or behind gets nothing, unless all are.
void allow_steps(std::vector<async_worker>& workers, std::uint64_t steps);

}  // namespace covey
