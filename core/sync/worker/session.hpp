#pragma once

#include <optional>

#include "core/sync/manifest.hpp"
#include "core/sync/timing/running_median.hpp"
#include "core/sync/worker/exchange.hpp"

namespace covey {

/// What a session may need from a caller that has more state than its weights. It calls these from
/// within `begin_step`.
class session_callbacks {
public:
  virtual ~session_callbacks() = default;

  /// The last round's steps are in the global model.
  virtual void commit() {}
  /// The last round is void, and the weights are again those that it began with.
  virtual void roll_back() {}
  /// Scores the present weights on the caller's test set.
  virtual score evaluate() { return {}; }

  /// The optimiser's arrays as of the last commit, for a checkpoint to read or overwrite.
  virtual state_arrays optimizer_arrays() { return {}; }
  virtual std::uint64_t optimizer_updates() const { return 0; }
};

enum class gradient_outcome : std::uint8_t {
  averaged,
  overflow,      ///< Another worker's gradient was not finite. All must skip this step.
  own_overflow,  ///< This worker's was not.
  stopped,       ///< The run is over.
};

struct session_options {
  std::uint64_t samples = 1;  ///< In this worker's data.
  /// The caller reports each layer's passes, so that transfers can overlap them.
  bool by_layer = false;
  /// The caller cannot take a step twice. So a round that is run again keeps the steps that were
  /// taken in it, and counts them once more.
  bool keeps_void_steps = false;
  double slowdown = 1;  ///< Emulates a weaker device.
  session_callbacks* callbacks = nullptr;
  step_recorder recorder{};
};

/// A worker's side of the rounds, for every strategy. The caller owns the loop and the data:
///
///     while (has_data() && sync.begin_step()) sync.end_step(samples, train_on_a_batch());
///     sync.finish();
///
/// Under `sync` a step only computes gradients. Otherwise it also changes the weights. A session
/// belongs to one thread, and whatever it is given by reference must outlive it.
class session {
public:
  session(const training_settings& settings, const model_manifest& model, parameter_store& store,
          session_inbox& inbox, session_outbox& outbox, session_options options = {});

  /// Takes up what an earlier session of this job saved. Call it before the first step.
  void restore(worker_state state);

  /// Waits until a step may be taken, and may change the weights. False once the run is over.
  /// Until `end_step`, another call only checks that the step is still wanted.
  bool begin_step();

  /// The step took that many samples, with this mean loss. Throws if the loss or the update is not
  /// finite.
  void end_step(std::uint64_t samples, double loss);

  /// With `averages_gradients`, in place of `end_step`: replaces the gradients with the workers'
  /// mean. The caller's optimiser then steps, before the next `begin_step`.
  gradient_outcome average_gradients(std::uint64_t samples);

  /// The caller takes no more steps. Hands in the rest of its work, and waits for the other
  /// workers. The weights are then the last global model.
  void finish();

  // With `by_layer`, a step makes these calls in the order of its passes. Each may throw
  // `step_interrupted`; the caller then drops the step and goes on with `begin_step`.

  /// Returns once the layer's weights are the round's.
  void before_forward(std::size_t layer);
  void after_forward(double loss);
  /// The layer's gradients, and its weights, are final for this step.
  void after_backward(std::size_t layer);

  /// The job's number for the step under way, from 1.
  std::uint64_t step() const { return step_; }
  bool in_step() const { return in_step_; }
  std::size_t layers() const { return layout_.layers.size(); }

  /// From one step's start to the next.
  seconds median_step() const { return step_times_.value(); }

  /// What gathering profiles has taken from training.
  seconds profiling_time() const { return profiling_time_; }

private:
  void handle(const round_plan& plan);
  void handle(const save_request& request);
  void commit_or_roll_back(std::uint64_t round);
  state_arrays saved_arrays();
  void evaluate();
  void start_step();
  void complete_step();
  void check_loss(double loss) const;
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
