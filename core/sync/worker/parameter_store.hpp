#pragma once

#include <span>

#include "core/layout.hpp"
#include "core/sync/checkpoint.hpp"

namespace covey {

/// How a session reaches its caller's weights. A store knows two models: the caller's, and the
/// global one that the round began with. Their difference is the drift. Extents count entries of
/// the manifest's trained tensors. All calls come on the caller's thread.
class parameter_store {
public:
  virtual ~parameter_store() = default;

  /// Applies a download to that block of the global model, and sets the caller's weights to it.
  virtual void apply(extent range, const packed_block& change) = 0;

  /// The global model minus the caller's. Valid until the next call.
  virtual std::span<const float> read_update(extent range) = 0;

  /// Under `sync`, in place of the update. Valid until the next call.
  virtual std::span<const float> read_gradient(extent range) = 0;

  /// Where gradients are averaged: replaces that block of the gradient.
  virtual void apply_gradient(extent range, const packed_block& mean) = 0;

  /// Sets all the caller's weights to the global model.
  virtual void roll_back() = 0;

  /// Under FDA, before a round's first `measure_drift`. With `reset`, the monitor forgets earlier
  /// global models, as do those of all other workers.
  virtual void begin_monitoring(bool reset) = 0;

  /// Writes the monitor's state for the present drift.
  virtual void measure_drift(std::span<float> state) = 0;

  /// The manifest's statistics, end to end.
  virtual std::vector<float> read_statistics() = 0;
  virtual void write_statistics(const std::vector<float>& values) = 0;

  // The next five are for `auto`. A tensor's blocks come from the first to the last.

  /// Adds a change to that block of the global model, or `replaces` it, and leaves the weights.
  virtual void move_global(extent range, const packed_block& change, bool replaces) = 0;

  /// Sets the caller's weights to the global model minus `update`.
  virtual void write_update(extent range, std::span<const float> update) = 0;

  /// The correction is what the caller takes from each gradient before its optimiser steps. This
  /// multiplies it by `kept`, and adds `change`. It is zero at first.
  virtual void add_correction(extent range, float kept, std::span<const float> change) = 0;
  virtual void drop_correction() = 0;

  /// As `write_statistics`, but the caller's model goes on with `own`.
  virtual void commit_statistics(const std::vector<float>& committed,
                                 const std::vector<float>& own) = 0;

  /// What the monitor remembers, for a checkpoint to read or overwrite.
  virtual state_arrays monitor_memory() = 0;
};

}  // namespace covey
