#pragma once

#include <set>

#include "core/sync/coordinator/async_worker.hpp"
#include "core/sync/coordinator/auto_tuner.hpp"
#include "core/sync/coordinator/report_sums.hpp"

namespace covey {

struct async_setup {
  training_settings training;
  round_rules rules;
  model_layout layout;
  std::uint32_t quorum = 1;
  bool loopback = false;  ///< No link leaves this machine, and none is emulated.
  /// The run may end only when its slowest script does, so that a fast one gains nothing by its
  /// lead.
  bool ends_with_scripts = false;
};

/// The rounds of `auto`. Each worker counts its own steps, and the job's step is their mean. A
/// verdict asks for updates, and the round is committed a short grace after half of them are in.
/// One that comes later joins the next round. No round is ever run again.
///
/// A message costs at most the logarithm of the number of workers, and a commit their number.
/// async_rounds.cpp follows the open round, and async_plans.cpp closes it and plans the next.
class async_rounds : public round_policy {
public:
  async_rounds(const async_setup& setup, const std::vector<round_worker>& workers,
               const round_origin& origin, instant time);

  std::unique_ptr<round_policy> clone() const override {
    return std::make_unique<async_rounds>(*this);
  }
  void set_time(instant time) override { now_ = time; }
  round_change leave(std::uint32_t rank) override;
  round_change join(std::uint32_t rank, const round_worker& worker) override;
  bool paused() const override { return present_ < setup_.quorum && !over_; }
  std::uint32_t present() const override { return present_; }
  std::uint32_t active() const override { return over_ ? present_ : active_; }
  const shard_plan& plan() const override { return plan_; }
  round_plan plan_for(const member& who) const override;

  bool on_states(std::uint32_t rank, const monitor_states& states) override;
  void on_folded(const shard_folded& folded) override;
  round_change on_report(std::uint32_t rank, const round_report& report) override;
  std::optional<verdict> take_verdict() override;

  bool complete() const override;
  std::vector<std::uint32_t> unreported() const override {
    return {awaited_.begin(), awaited_.end()};
  }
  round_record commit(seconds round_trip) override;
  void wind_down() override;
  bool over() const override { return over_; }
  bool all_finished() const override { return present_ > 0 && active_ == 0 && !stopping_; }

  std::uint64_t slowest_step() const override { return slowest_step_; }
  round_status status() const override;
  std::uint64_t monitor_bytes() const override { return monitor_bytes_; }
  const std::vector<float>& statistics() const override { return statistics_; }

private:
  /// What is known of the open round.
  struct progress {
    std::vector<double> state_sum;  ///< Of the workers that have been heard, as are the next three.
    double weights = 0;
    std::uint64_t steps = 0;
    std::uint32_t heard = 0;
    double variance = 0;
    double length = 0;  ///< In steps. It and the variance stay as they were when it was closed.
    std::optional<instant> closed;
    bool asked = false;
    bool model_wanted = false;  ///< A worker has joined, or has caught up.
    std::uint32_t updates = 0;
    std::optional<instant> half_in;
  };

  async_worker& worker_at(std::uint32_t rank);
  void hear_from(std::uint32_t rank, std::uint64_t version);
  void weigh_state(const async_worker& worker, int sign);
  bool is_long_enough() const;
  void close();
  void take_update(std::uint32_t rank);
  void stop_awaiting(std::uint32_t rank);

  round_evidence evidence(seconds round_trip);
  bool ends_far_ahead();
  void count_steps();
  void open(std::uint64_t number);
  void choose_members(std::uint64_t number);
  void choose_allowances();
  double step_share(const async_worker& worker) const;
  float update_scale(const async_worker& worker) const;

  async_setup setup_;
  auto_tuner tuner_;
  drift_agreement agreement_;
  drift_agreement head_agreement_;
  report_sums sums_;
  std::vector<async_worker> workers_;  ///< By rank.
  std::uint32_t present_ = 0;
  std::uint32_t active_ = 0;
  std::vector<float> statistics_;
  std::vector<float> gradient_scales_;
  std::uint64_t monitor_bytes_;
  std::uint64_t slowest_step_ = 0;
  std::uint64_t spare_steps_ = 0;  ///< Of all workers, and not yet in the job's step.
  double steps_per_second_ = 0;    ///< The mean worker's, as is the next.
  double steps_per_round_ = 0;
  seconds time_to_half_{};  ///< From a verdict until half of the updates are in.

  instant now_;
  shard_plan plan_;
  server_step committed_step_;  ///< That made the model which this round starts from.
  progress round_;
  std::set<std::uint32_t> awaited_;
  std::optional<std::uint32_t> pacer_;  ///< The worker that the others must stay near, if any.
  bool restores_ = false;               ///< The round merges what was trained offline.
  bool stopping_ = false;
  bool ended_ahead_ = false;
  bool over_ = false;
};

}  // namespace covey
