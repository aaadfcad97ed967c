#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/data/batches.hpp"
#include "core/engine/learner.hpp"
#include "core/graph/draft.hpp"
#include "core/sync/settings.hpp"

namespace covey {

/// What a worker sets up before it trains: its samples, and a learner that holds the initial
/// model. Used on the thread that made it.
class workbench {
public:
  workbench(const training_settings& settings, trainable_model start, const data_source& data,
            std::uint32_t rank, std::uint32_t threads);

  const model_layout& layout() const { return layout_; }
  learner& model() { return *learner_; }
  batch_source& batches() { return batches_; }
  std::uint64_t samples() const { return samples_; }
  std::string model_hash();

  /// Of the learner's present model, on this worker's test set.
  score test(const std::function<bool()>& cancelled);

  /// Runs a few steps that change no parameter, which also warms the caches.
  seconds time_a_step();

private:
  seconds time_an_update() const;

  training_settings settings_;
  model_layout layout_;
  std::uint64_t samples_;
  data_part tests_;
  batch_source batches_;
  std::unique_ptr<learner> learner_;
};

}  // namespace covey
