#pragma once

#include <optional>
#include <vector>

#include "core/sync/coordinator/round_policy.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// What rounds need to know of a worker.
struct round_worker {
  std::uint64_t samples = 0;
  bool holds_model = true;  ///< It has the global model that the last round began with.
  seconds step{};
  bool present = true;
  bool newcomer = false;  ///< It has not followed the run so far, and so lacks ξ.
  std::uint32_t incarnation = 0;
  bool finished = false;  ///< It takes no more steps.
};

/// Where a run begins, or is resumed.
struct round_origin {
  std::uint64_t number = 0;
  std::uint64_t step = 0;
  std::uint64_t monitor_bytes = 0;
  bool new_monitor = false;
  std::vector<float> statistics;
  /// A statistic that is equal on all members keeps its bits. Native jobs round as covey 0.1 did.
  bool exact_statistics = false;
};

/// What a change of workers means for the open round.
enum class round_change : std::uint8_t {
  none,
  rerun,  ///< It has a new epoch, with new plans.
  pause,  ///< The quorum is lost.
};

/// The steps that a run takes if nothing else ends it.
std::uint64_t planned_steps(const stop_rules& stop, const std::vector<round_worker>& workers,
                            std::uint32_t batch);

/// A round that was committed.
struct round_record {
  std::uint64_t number = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  double loss = 0;      ///< The training loss, a weighted mean over the members.
  double variance = 0;  ///< H when the round's end was decided, under FDA.
  double theta = 0;
  std::uint32_t lag = 0;
  seconds pace{};                      ///< The slowest member's.
  double residue_norm = 0;             ///< A weighted mean over the members.
  std::uint64_t statistics_bytes = 0;  ///< In each direction.
  seconds elapsed{};                   ///< Since training began. The coordinator fills it in.
  round_kind kind = round_kind::steps;
};

/// The open round: its members, their weights and their reports, and whether it may be committed.
class round_state {
public:
  /// Opens the first round, for which `quorum` workers must be present. The run ends at
  /// `settings.optimizer.total_steps`. `round_trip` is the longest to any worker, and zero where
  /// latency is to be ignored.
  round_state(const training_settings& settings, const round_policy& policy,
              std::vector<round_worker> workers, seconds round_trip, std::uint32_t quorum = 1,
              const round_origin& origin = {}, bool ends_with_all = false);

  round_change leave(std::uint32_t rank);

  /// The worker takes part from the next round on, which FDA begins early, or at once if it
  /// restores the quorum. `rank` may be a new one.
  round_change join(std::uint32_t rank, const round_worker& worker);

  /// Too few workers are present, and nothing is committed until more are.
  bool paused() const { return paused_; }
  std::uint32_t present() const;
  /// Present, and not finished. Once the rounds are over, all that are present.
  std::uint32_t active() const;

  /// Whether the present workers might not all hold one ξ.
  bool needs_new_monitor() const;

  const shard_plan& plan() const { return shard_plan_; }
  round_plan plan_for(const member& who) const;

  // Messages of another round or epoch are dropped.
  std::optional<verdict> on_states(std::uint32_t rank, const monitor_states& states, instant time);
  void on_folded(const shard_folded& folded);
  /// A round in which all members had finished before they took a step is run again without them.
  round_change on_report(std::uint32_t rank, const round_report& report);

  /// Every member has reported, and every shard has folded.
  bool complete() const;

  /// The members that have not reported.
  std::vector<std::uint32_t> unreported() const;

  /// Closes a complete round and opens the next.
  round_record commit(seconds round_trip);

  /// Makes this round the last, and under FDA ends it with the next verdict.
  void wind_down() { winding_down_ = true; }

  /// Where gradients are averaged, has the next round bring the shards' weights up to date.
  void request_weights() { weights_wanted_ = true; }

  /// The open round has no steps: its members only receive the final model.
  bool over() const { return plan_.limit == plan_.start && plan_.kind != round_kind::weights; }
  bool all_finished() const;

  round_status status() const { return policy_->status(); }
  std::uint32_t lag() const { return plan_.lag; }
  std::uint64_t monitor_bytes() const { return monitor_bytes_; }

  /// The weighted mean of the members' at the last commit.
  const std::vector<float>& statistics() const { return plan_.statistics; }

private:
  void open(std::uint64_t number, std::uint64_t start, seconds round_trip);
  void choose_members(bool again);
  void choose_kind(bool has_members);
  void average_statistics();
  std::size_t position_of(std::uint32_t rank) const;

  training_settings settings_;
  owned_policy policy_;
  std::vector<round_worker> workers_;
  std::uint32_t quorum_;
  bool ends_with_all_;  ///< Whatever the policy, all get the final model.

  round_plan plan_;
  shard_plan shard_plan_;
  std::vector<std::optional<round_report>> reports_;  ///< In the order of the members.
  std::size_t reported_ = 0;
  std::uint32_t folded_ = 0;
  bool winding_down_ = false;
  bool end_soon_ = false;  ///< A worker has joined or finished, and waits for the next round.
  bool paused_ = false;
  bool exact_statistics_;
  bool weights_ahead_ = false;  ///< Of the shards', since gradients have been averaged.
  bool weights_wanted_ = false;
  std::uint64_t monitor_bytes_ = 0;
};

}  // namespace covey
