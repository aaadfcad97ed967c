#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/data/batches.hpp"
#include "core/engine/learner.hpp"
#include "core/graph/model.hpp"
#include "core/sync/worker/flat_store.hpp"
#include "core/sync/worker/session.hpp"

namespace covey {

/// What a worker reports of its own speed when it leaves.
struct training_times {
  seconds median_step{};
  seconds profiling{};
  std::uint64_t steps = 0;
};

/// The native training loop: covey's engine and optimiser on one worker's samples, driving a
/// session. Used by one thread at a time.
class trainer : private session_callbacks, private layer_hooks {
public:
  trainer(const training_settings& settings, trainable_model start, const data_source& data,
          std::uint32_t rank, std::uint32_t threads);

  const model_manifest& manifest() const { return manifest_; }
  std::uint64_t samples() const { return samples_; }
  std::string model_hash() const;

  /// Runs a few steps that change no parameter, which also warms the caches.
  seconds time_a_step();

  /// Trains until the inbox is closed, going on from `saved` if there is one. `total_steps` is the
  /// run's length, for the rate schedule. Throws if the loss stops being finite.
  training_times run(std::uint64_t total_steps, session_inbox& inbox, session_outbox& outbox,
                     session_options options = {}, std::optional<worker_state> saved = {});

  /// Under `auto`, after a `run` that was cut off. Another `run` merges what it has.
  bool can_train_offline() const { return offline_.has_value(); }

  /// Trains until `stop` is true, or the run's steps are used up.
  void train_offline(const std::function<bool()>& stop);

private:
  seconds time_an_update() const;
  float take_step(std::uint64_t job_step);

  void commit() override;
  void roll_back() override;
  score evaluate() override;
  state_arrays optimizer_arrays() override;
  std::uint64_t optimizer_updates() const override { return committed_.updates; }

  void before_forward(std::size_t layer) override;
  void after_loss(float loss) override;
  void after_backward(std::size_t layer) override;

  training_settings settings_;
  std::uint32_t rank_;
  model_manifest manifest_;
  model_layout layout_;
  std::uint64_t samples_;
  float target_scale_;  ///< Brings a regression's loss to its targets' own units.
  data_part tests_;
  batch_source batches_;
  std::unique_ptr<learner> learner_;
  std::optional<optimizer> optimizer_;  ///< Under `sync` the shards optimise instead.
  optimizer_state committed_;           ///< The optimiser's, when the round began.
  std::optional<flat_store> store_;
  std::optional<offline_position> offline_;
  double slowdown_ = 1;
  std::uint64_t steps_ = 0;
  bool resumed_ = false;
  std::uint64_t first_batch_ = 0;

  // During `run`.
  session* session_ = nullptr;
  const session_inbox* inbox_ = nullptr;
};

}  // namespace covey
