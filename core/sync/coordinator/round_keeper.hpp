#pragma once

#include <optional>
#include <vector>

#include "core/sync/coordinator/theta_tuner.hpp"
#include "core/sync/coordinator/variance_watch.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// What is known of a worker when it joins.
struct worker_facts {
  std::uint64_t samples = 0;
  bool holds_model = true;  ///< Its initial model has the coordinator's hash.
  seconds step{};
  bool present = true;
  bool newcomer = false;  ///< It has not followed the run so far, and so lacks ξ.
  std::uint32_t incarnation = 0;
};

/// Where a run begins, or is taken up again.
struct round_origin {
  std::uint64_t number = 0;
  std::uint64_t step = 0;
  std::optional<double> theta;  ///< Counts only where Θ is tuned.
  std::uint64_t monitor_bytes = 0;
  bool new_monitor = false;
  std::vector<float> statistics;
};

/// What a worker's coming or going means for the open round.
enum class round_change : std::uint8_t {
  none,
  rerun,  ///< It has a new epoch, with a new order and new plans.
  pause,  ///< The quorum is lost.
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
  seconds pace{};                      ///< The slowest member's.
  double residue_norm = 0;             ///< A weighted mean over the members.
  std::uint64_t statistics_bytes = 0;  ///< In each direction.
};

/// The coordinator's side of a round, for every strategy: who trains, when the round ends, and
/// when it may be committed. It sends nothing and reads no clock.
class round_keeper {
public:
  /// Opens the first round, for which `quorum` workers must be present. The run ends at
  /// `settings.optimizer.total_steps`. `round_trip` is the longest to any worker, and zero where
  /// latency is to be ignored.
  round_keeper(const training_settings& settings, const round_rules& rules,
               std::vector<worker_facts> workers, seconds round_trip, std::uint32_t quorum = 1,
               const round_origin& origin = {});

  round_change leave(std::uint32_t rank);

  /// The worker takes part from the next round on, which FDA begins early, or at once if it
  /// restores the quorum. `rank` may be one that the keeper has not heard of.
  round_change join(std::uint32_t rank, const worker_facts& facts);

  /// Too few workers are present, and nothing is committed until more are.
  bool paused() const { return paused_; }
  std::uint32_t present() const;

  /// Whether the present workers might not all hold one ξ.
  bool needs_new_monitor() const;

  const shard_plan& order() const { return order_; }
  round_plan plan_for(const member& who) const;

  // Messages of another round or epoch are dropped.
  std::optional<verdict> on_states(std::uint32_t rank, const monitor_states& states, instant time);
  void on_report(std::uint32_t rank, const round_report& report);
  void on_folded(const shard_folded& folded);

  /// Every member has reported, and every shard has folded.
  bool complete() const;

  /// The members that have not reported.
  std::vector<std::uint32_t> unreported() const;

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

  /// Batch normalisation's: the weighted mean of the members' at the last commit.
  const std::vector<float>& statistics() const { return plan_.statistics; }

  std::uint64_t monitor_bytes() const { return monitor_bytes_; }

private:
  void open(std::uint64_t number, std::uint64_t start, seconds round_trip);
  void rerun();
  void seat_members(std::vector<member> members);
  std::uint64_t longest_round() const;
  std::vector<std::uint32_t> draw_ranks() const;
  std::vector<member> members_of(const std::vector<std::uint32_t>& ranks) const;
  void choose_lag(seconds round_trip);
  std::size_t seat_of(std::uint32_t rank) const;

  training_settings settings_;
  round_rules rules_;
  std::vector<worker_facts> workers_;
  std::uint32_t quorum_;
  std::uint64_t epoch_steps_;
  double theta_;
  std::optional<theta_tuner> tuner_;

  round_plan plan_;
  shard_plan order_;
  std::optional<variance_watch> watch_;
  variance_reading reading_;
  std::uint64_t end_ = 0;
  bool ruled_ = false;
  std::vector<std::optional<round_report>> reports_;  ///< By seat.
  std::size_t reported_ = 0;
  std::uint32_t folded_ = 0;
  bool winding_down_ = false;
  bool awaited_ = false;  ///< Somebody has joined, and waits for the next round.
  bool paused_ = false;
  std::uint64_t monitor_bytes_ = 0;
};

}  // namespace covey
