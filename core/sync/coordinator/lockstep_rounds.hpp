#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/sync/coordinator/lockstep.hpp"
#include "core/sync/coordinator/secure_sum.hpp"

namespace covey {

/// Rounds that wait for every member: their weights and their reports. Messages of another round or
/// epoch are dropped.
class lockstep_rounds : public round_policy {
public:
  /// Opens the first round, for which `quorum` workers must be present. The run ends at
  /// `settings.optimizer.total_steps`.
  lockstep_rounds(const training_settings& settings, const round_rules& rules,
                  std::vector<round_worker> workers, seconds round_trip, std::uint32_t quorum = 1,
                  const round_origin& origin = {}, bool ends_with_all = false);

  std::unique_ptr<round_policy> clone() const override {
    return std::make_unique<lockstep_rounds>(*this);
  }
  void set_time(instant time) override { now_ = time; }
  round_change leave(std::uint32_t rank) override;
  round_change join(std::uint32_t rank, const round_worker& worker) override;
  bool paused() const override { return paused_; }
  std::uint32_t present() const override;
  std::uint32_t active() const override;
  bool needs_new_monitor() const override;
  const shard_plan& plan() const override { return shard_plan_; }
  round_plan plan_for(const member& who) const override;

  bool on_states(std::uint32_t rank, const monitor_states& states) override;
  void on_folded(const shard_folded& folded) override;
  /// A round in which all members had finished before they took a step is run again without them.
  round_change on_report(std::uint32_t rank, const round_report& report) override;
  std::optional<verdict> take_verdict() override { return std::exchange(verdict_, std::nullopt); }

  /// Every member has reported, and every shard has folded.
  bool complete() const override;
  std::vector<std::uint32_t> unreported() const override;
  round_record commit(seconds round_trip) override;

  /// Makes this round the last, and under FDA ends it with the next verdict.
  void wind_down() override { winding_down_ = true; }
  void request_weights() override { weights_wanted_ = true; }
  bool over() const override {
    return plan_.limit == plan_.start && plan_.kind != round_kind::weights;
  }
  bool all_finished() const override;

  round_status status() const override { return policy_.status(); }
  std::uint32_t lag() const override { return plan_.lag; }
  std::uint64_t monitor_bytes() const override { return monitor_bytes_; }
  const std::vector<float>& statistics() const override { return plan_.statistics; }

  const privacy_budget* budget() const override {
    return settings_.privacy.clips() ? &budget_ : nullptr;
  }
  std::uint32_t cut_short() const override;
  std::map<std::uint32_t, unmask_request> take_unmask_requests() override;
  bool is_unmasking() const override { return secure_ && secure_->is_unmasking(); }
  void on_unmask_reply(std::uint32_t rank, const unmask_reply* reply) override;

private:
  // lockstep_privacy.cpp has these and the ones above.
  /// Ends the run instead, if the budget is spent.
  void pay_for_round();
  void plan_masks(bool again);
  /// True if the round must be run again before it may be unmasked.
  bool review_masked_round();
  void unmask(round_record& record);

  bool is_all_in() const;
  void open(std::uint64_t number, std::uint64_t start, seconds round_trip);
  void choose_members(bool again);
  void choose_kind(bool has_members);
  void average_statistics();
  std::size_t position_of(std::uint32_t rank) const;

  training_settings settings_;
  lockstep policy_;
  std::vector<round_worker> workers_;
  std::uint32_t quorum_;
  bool ends_with_all_;  ///< Whatever the policy, all get the final model.

  instant now_;
  std::optional<verdict> verdict_;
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
  privacy_budget budget_;
  std::optional<secure_sum> secure_;
  bool sends_all_ =
      false;  ///< Under the shared code: a member has finished, and hands in the rest.
};

}  // namespace covey
