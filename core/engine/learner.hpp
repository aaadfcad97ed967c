#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/data/batch.hpp"
#include "core/score.hpp"

namespace covey {

/// Called on the thread that runs the step, with indices into `model_layout::layers`. A hook may
/// block, and may throw to abandon the step.
class layer_hooks {
public:
  virtual ~layer_hooks() = default;

  /// The layer's parameters have not been read in this step yet, so the hook may write them.
  virtual void before_forward(std::size_t /*layer*/) {}
  /// The forward pass is over, with this mean loss.
  virtual void after_loss(float /*loss*/) {}
  /// The layer's gradients are final, and the step will not read its parameters again.
  virtual void after_backward(std::size_t /*layer*/) {}
};

/// A model that can be trained, seen as two flat buffers. Used by one thread.
class learner {
public:
  virtual ~learner() = default;

  virtual std::span<float> parameters() = 0;
  virtual std::span<float> gradients() = 0;

  /// Batch normalisation's running means and variances. A step updates them, and only `evaluate`
  /// depends on them.
  virtual std::span<float> statistics() { return {}; }

  /// Overwrites `gradients` with those of the mean loss over a full batch, and returns that loss.
  /// It changes nothing else but `statistics`: `noise` alone decides what dropout drops.
  virtual float step(const batch& samples, std::uint64_t noise, layer_hooks& hooks) = 0;

  /// Scores at most a full batch, with dropout off.
  virtual score evaluate(const batch& samples) = 0;

  /// The model's outputs for the samples of the last step or evaluation, one after another.
  virtual std::span<const float> outputs() const { return {}; }
};

}  // namespace covey
