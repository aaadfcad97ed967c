#pragma once

#include <optional>

#include "core/sync/timing/running_median.hpp"
#include "core/sync/worker/exchange.hpp"
#include "core/sync/worker/session.hpp"

namespace covey {

/// Takes the steps that each plan names, and waits for the round's result.
class lockstep_session : public session {
public:
  lockstep_session(const training_settings& settings, const model_manifest& model,
                   parameter_store& store, session_inbox& inbox, session_outbox& outbox,
                   session_options options = {});

  void restore(worker_state state) override;
  bool begin_step() override;
  void end_step(std::uint64_t samples, double loss) override;

  /// With `averages_gradients`, in place of `end_step`: replaces the gradients with the workers'
  /// mean. The caller's optimiser then steps, before the next `begin_step`.
  gradient_outcome average_gradients(std::uint64_t samples);

  void finish() override;
  void before_forward(std::size_t layer) override;
  void after_forward(double loss) override;
  void after_backward(std::size_t layer) override;

  std::uint64_t step() const override { return step_; }
  std::uint64_t steps_done() const override { return step_ - (in_step_ ? 1 : 0); }
  std::size_t layers() const { return layout_.layers.size(); }
  seconds median_step() const override { return step_times_.value(); }
  seconds profiling_time() const override { return profiling_time_; }

private:
  void handle(const round_plan& plan);
  void handle(const save_request& request);
  void handle(const unmask_request& request);
  void commit_or_roll_back(std::uint64_t round);
  state_arrays saved_arrays();
  void evaluate();
  void start_step();
  void complete_step();
  void monitor_variance();
  void await_verdict(std::uint64_t step);
  void send_states();
  void end_round();
  void offer_profile();

  training_settings settings_;
  session_options options_;
  parameter_store& store_;
  session_inbox& inbox_;
  session_outbox& outbox_;
  model_layout layout_;
  std::size_t statistics_;
  step_timer timer_;
  exchange exchange_;

  round_plan plan_;
  bool uncommitted_ = false;  ///< It has trained in that round, and not heard the outcome.
  bool has_drift_ = false;    ///< It has been in a round.
  bool in_step_ = false;
  bool finished_ = false;
  std::optional<std::uint64_t> scored_round_;
  std::uint64_t step_ = 0;
  std::uint64_t end_ = 0;     ///< The round's last step, as far as is known.
  monitor_states states_;     ///< Not sent yet.
  std::vector<float> state_;  ///< The monitor's, unless the weights have changed since.
  std::uint64_t steps_to_recount_ = 0;

  // Of this round.
  double loss_sum_ = 0;
  std::uint64_t trained_steps_ = 0;
  std::uint64_t samples_ = 0;
  seconds busy_before_{};
  seconds verdict_waits_{};

  std::optional<instant> last_start_;
  running_median step_times_;
  std::uint64_t unprofiled_steps_ = 0;
  instant last_profile_;
  seconds profiling_time_{};
};

}  // namespace covey
