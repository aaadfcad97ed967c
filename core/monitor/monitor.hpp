#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace covey {

/// How Federated Dynamic Averaging estimates the variance of the workers' models,
/// mean |u|^2 - |mean u|^2, where a worker's drift u is its model minus the global one.
enum class monitor_kind : std::uint8_t { linear, sketch };

/// The floats in a worker's state. Entry 0 is |u|^2.
std::size_t state_size(monitor_kind kind);

/// The estimate H, from the mean (weighted or not) of the workers' states, taken in double
/// precision. The linear estimate is never below the variance. The sketch's is below it about one
/// time in ten. If a state is not finite, neither is H.
double variance_estimate(monitor_kind kind, std::span<const double> mean_state);

/// Computes one worker's state. For one thread at a time; only `memory` allocates.
class monitor {
public:
  virtual ~monitor() = default;

  /// Writes the state of the drift `model - global`.
  virtual void measure(std::span<const float> model, std::span<const float> global,
                       std::span<float> state) = 0;

  /// Sets a new global model. States can be averaged only between monitors that were made with the
  /// same arguments and given the same models. Giving a model twice changes nothing.
  virtual void begin_round(std::span<const float> global) = 0;

  /// The buffers that a checkpoint must save and restore: the last global model and ξ for the
  /// linear monitor, and none for the sketch.
  virtual std::vector<std::span<float>> memory() { return {}; }
};

std::unique_ptr<monitor> make_monitor(monitor_kind kind, std::span<const float> initial_global,
                                      std::uint64_t seed);

}  // namespace covey
