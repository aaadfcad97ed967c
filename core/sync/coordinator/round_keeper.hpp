#pragma once

#include <optional>
#include <vector>

#include "core/sync/coordinator/theta_tuner.hpp"
#include "core/sync/coordinator/variance_watch.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// What a worker says of itself before the first round.
struct worker_facts {
  std::uint64_t samples = 0;
  bool holds_model = true;  ///< Its initial model has the coordinator's hash.
  seconds step{};
};

/// The steps that a run takes if nothing else ends it.
std::uint64_t planned_steps(const stop_rules& stop, const std::vector<worker_facts>& workers,
                            std::uint32_t batch);

/// A round that was committed.
struct round_record {
  std::uint64_t number = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  double loss = 0;      ///< The training loss, a weighted mean over the members.
  double variance = 0;  ///< H when the round was ruled over, under FDA.
  double theta = 0;
  std::uint32_t lag = 0;
  seconds pace{};           ///< The slowest member's.
  double residue_norm = 0;  ///< A weighted mean over the members.
};

/// The coordinator's side of a round, for every strategy: who trains, when the round ends, and
/// when it may be committed. It sends nothing and reads no clock.
class round_keeper {
public:
  /// Opens round 0. The run ends at `settings.optimizer.total_steps`. `round_trip` is the longest
  /// to any worker, and zero where latency is to be ignored.
  round_keeper(const training_settings& settings, const round_rules& rules,
               std::vector<worker_facts> workers, seconds round_trip);

  const shard_order& order() const { return order_; }
  round_plan plan_for(const member& who) const;

  // Messages of another round or epoch are dropped.
  std::optional<verdict> on_states(std::uint32_t rank, const monitor_states& states, instant time);
  void on_report(std::uint32_t rank, const round_report& report);
  void on_folded(const share_folded& folded);

  /// Every member has reported, and every shard has folded.
  bool complete() const;

  /// Closes a complete round and opens the next.
  round_record commit(seconds round_trip);

  /// Makes this round the last, and under FDA ends it with the next verdict.
  void wind_down() { winding_down_ = true; }

  /// The open round has no steps: its members only receive the final model.
  bool over() const { return plan_.limit == plan_.start; }

  std::uint64_t step() const { return std::max(plan_.start, reading_.step); }
  double variance() const { return reading_.estimate; }
  double theta() const { return theta_; }
  std::uint32_t lag() const { return plan_.lag; }
  std::uint64_t monitor_bytes() const { return monitor_bytes_; }

private:
  void open(std::uint64_t number, std::uint64_t start, seconds round_trip);
  std::uint64_t longest_round() const;
  std::vector<member> draw_members(std::uint64_t number) const;
  void choose_lag(seconds round_trip);
  std::size_t seat_of(std::uint32_t rank) const;

  training_settings settings_;
  round_rules rules_;
  std::vector<worker_facts> workers_;
  double theta_;
  std::optional<theta_tuner> tuner_;

  round_plan plan_;
  shard_order order_;
  std::optional<variance_watch> watch_;
  variance_reading reading_;
  std::uint64_t end_ = 0;
  bool ruled_ = false;
  std::vector<std::optional<round_report>> reports_;  ///< By seat.
  std::size_t reported_ = 0;
  std::uint32_t folded_ = 0;
  bool winding_down_ = false;
  std::uint64_t monitor_bytes_ = 0;
};

}  // namespace covey
