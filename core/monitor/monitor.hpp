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

/// H, from the mean (weighted or not) of the workers' states, taken in double precision. The linear
/// estimate is never below the variance; the sketch's is not, about nine times in ten. A state that
/// is not finite gives an H that is not.
double variance_estimate(monitor_kind kind, std::span<const double> mean_state);

/// One worker's half of the estimate. For one thread at a time; only `memory` allocates.
class monitor {
public:
  virtual ~monitor() = default;

  /// Writes the state of the drift `model - global`.
  virtual void measure(std::span<const float> model, std::span<const float> global,
                       std::span<float> state) = 0;

  /// Announces a new global model. States can be averaged only between monitors that were made
  /// alike and have been told the same models. Telling one twice changes nothing.
  virtual void begin_round(std::span<const float> global) = 0;

  /// What it has kept of those models, for a checkpoint to read or overwrite: the last of them and
  /// ξ, or nothing.
  virtual std::vector<std::span<float>> memory() { return {}; }
};

std::unique_ptr<monitor> make_monitor(monitor_kind kind, std::span<const float> initial_global,
                                      std::uint64_t seed);

}  // namespace covey
