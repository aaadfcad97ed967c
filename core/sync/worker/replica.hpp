#pragma once

#include <memory>
#include <optional>

#include "core/monitor/monitor.hpp"
#include "core/optimize/optimizer.hpp"
#include "core/sync/timing/running_median.hpp"
#include "core/sync/worker/exchange.hpp"
#include "core/sync/worker/workbench.hpp"

namespace covey {

/// A worker's side of a round, for every strategy: it takes the global model, trains, and hands
/// in its update. Lives on the training thread; the references must outlive it.
class replica : private layer_hooks {
public:
  replica(const training_settings& settings, std::uint32_t rank, double slowdown, workbench& bench,
          replica_inbox& inbox, replica_outbox& outbox, step_recorder recorder = step_recorder());

  /// Takes up what an earlier replica of this job saved. Call before `run`.
  void restore(worker_state state);

  /// Trains round after round until the inbox is closed. Throws if the loss stops being finite.
  void run();

  /// From one step's start to the next.
  seconds median_step() const { return step_times_.value(); }

  /// What gathering profiles has taken from training.
  seconds profiling_time() const { return profiling_time_; }

private:
  void obey(const round_plan& plan);
  void obey(const save_request& order);
  void settle(std::uint64_t round);
  state_arrays arrays();
  void take_statistics();
  void score_model();
  void train_round();
  void take_step();
  void watch_variance();
  void heed_verdict(std::uint64_t step);
  void send_states();
  void offer_profile();

  void before_forward(std::size_t layer) override;
  void after_loss(float loss) override;
  void after_backward(std::size_t layer) override;

  training_settings settings_;
  std::uint32_t rank_;
  workbench& bench_;
  std::size_t layers_;
  replica_inbox& inbox_;
  replica_outbox& outbox_;
  step_recorder recorder_;
  step_timer timer_;
  exchange exchange_;
  std::optional<optimizer> optimizer_;  ///< Under `sync` the shards optimise instead.
  optimizer_state committed_;           ///< The optimiser's, when the round began.
  std::unique_ptr<monitor> monitor_;    ///< Made once the first global model is known.

  round_plan plan_;
  bool unsettled_ = false;  ///< It has trained in that round, and not heard what came of it.
  std::optional<std::uint64_t> scored_round_;
  std::uint64_t step_ = 0;
  std::uint64_t end_ = 0;
  monitor_states states_;
  double loss_sum_ = 0;
  seconds verdict_waits_{};

  std::optional<instant> last_start_;
  running_median step_times_;
  std::uint64_t unprofiled_steps_ = 0;
  instant last_profile_;
  seconds profiling_time_{};
};

}  // namespace covey
