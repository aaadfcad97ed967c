#pragma once

#include <memory>
#include <optional>

#include "core/sync/manifest.hpp"
#include "core/sync/settings.hpp"
#include "core/sync/timing/step_recorder.hpp"
#include "core/sync/worker/parameter_store.hpp"
#include "core/sync/worker/private_uplink.hpp"
#include "core/sync/worker/session_inbox.hpp"
#include "core/sync/worker/session_outbox.hpp"

namespace covey {

/// What a session may need from a caller that has more state than its weights. It calls these from
/// within `begin_step`.
class session_callbacks {
public:
  virtual ~session_callbacks() = default;

  /// The last round's steps are in the global model. Under `auto`, which undoes no step, this
  /// comes only before a checkpoint.
  virtual void commit() {}
  /// The last round is void, and the weights are again those that it began with.
  virtual void roll_back() {}
  /// Scores the present weights on the caller's test set.
  virtual score evaluate() { return {}; }

  /// The optimiser's arrays as of the last commit, for a checkpoint to read or overwrite.
  virtual state_arrays optimizer_arrays() { return {}; }
  virtual std::uint64_t optimizer_updates() const { return 0; }
};

inline session_callbacks no_callbacks;

enum class gradient_outcome : std::uint8_t {
  averaged,
  overflow,      ///< Another worker's gradient was not finite. All must skip this step.
  own_overflow,  ///< This worker's was not.
  stopped,       ///< The run is over.
};

/// Where a worker stands that has lost the coordinator under `auto`. It may train on, and a later
/// session with the same store merges its work.
struct offline_position {
  std::uint64_t version = 0;   ///< Of the global model in its store.
  std::uint64_t job_step = 0;  ///< Had all workers kept its pace.
  std::uint64_t own_step = 0;

  void count_step() {
    ++job_step;
    ++own_step;
  }
};

struct session_options {
  std::uint64_t samples = 1;  ///< In this worker's data.
  /// The caller reports each layer's passes, so that transfers can overlap them.
  bool by_layer = false;
  /// The caller cannot take a step twice. So a round that is run again keeps the steps that were
  /// taken in it, and counts them once more.
  bool keeps_void_steps = false;
  double slowdown = 1;  ///< Emulates a weaker device.
  session_callbacks* callbacks = &no_callbacks;
  step_recorder recorder{};
  std::optional<offline_position> offline;
  site_protection protection;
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
  virtual ~session() = default;

  /// Takes up what an earlier session of this job saved. Call it before the first step.
  virtual void restore(worker_state state) = 0;

  /// Waits until a step may be taken, and may change the weights. False once the run is over.
  /// Until `end_step`, another call only checks that the step is still wanted.
  virtual bool begin_step() = 0;

  /// The step took that many samples, with this mean loss. Throws if the loss or the update is not
  /// finite.
  virtual void end_step(std::uint64_t samples, double loss) = 0;

  /// The caller takes no more steps. Hands in the rest of its work, and waits for the other
  /// workers. Unless the coordinator is lost, the weights are then the last global model.
  virtual void finish() = 0;

  // With `by_layer`, a step makes these calls in the order of its passes. Each may throw
  // `step_interrupted`; the caller then drops the step and goes on with `begin_step`.

  /// Returns once the layer's weights are the round's.
  virtual void before_forward(std::size_t /*layer*/) {}
  virtual void after_forward(double /*loss*/) {}
  /// The layer's gradients, and its weights, are final for this step.
  virtual void after_backward(std::size_t /*layer*/) {}

  /// The job's number for the step under way, from 1.
  virtual std::uint64_t step() const = 0;

  /// The steps that this worker has ended, and those of the job before it joined.
  virtual std::uint64_t steps_done() const = 0;

  /// From one step's start to the next.
  virtual seconds median_step() const = 0;

  /// What gathering profiles has taken from training.
  virtual seconds profiling_time() const { return {}; }

  /// After a resume, the global model is older than the caller's until its work has been merged.
  virtual bool holds_old_checkpoint() const { return false; }

  /// Unset unless it could train on without the coordinator.
  virtual std::optional<offline_position> position() const { return std::nullopt; }
};

/// The session for the job's strategy.
std::unique_ptr<session> make_session(const training_settings& settings,
                                      const model_manifest& model, parameter_store& store,
                                      session_inbox& inbox, session_outbox& outbox,
                                      session_options options = {});

/// Copies a saved state into a session's arrays. Throws `protocol_error` if they do not fit.
void restore_arrays(worker_state state, const state_arrays& arrays);

/// Throws unless the loss is finite.
void check_loss(double loss, std::uint64_t step);

}  // namespace covey
