#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace covey {

enum class optimizer_kind : std::uint8_t { sgd, momentum, nesterov, adam, adamw };
enum class rate_schedule : std::uint8_t { constant, step, cosine };

struct optimizer_settings {
  optimizer_kind kind = optimizer_kind::adam;
  double rate = 0.001;
  double momentum = 0.9;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;  ///< Added to the gradient, except by AdamW, which shrinks the weights.
  rate_schedule schedule = rate_schedule::constant;
  std::uint64_t decay_every = 1000;  ///< For the step schedule; at least 1.
  double decay_factor = 0.1;         ///< For the step schedule.
  std::uint64_t total_steps = 1;     ///< The cosine schedule is zero after this many; at least 1.

  bool operator==(const optimizer_settings&) const = default;
};

/// `step` counts from 1, and step 1 has the full rate.
double rate_at(const optimizer_settings& settings, std::uint64_t step);

/// All that an optimiser carries from step to step. A moment that its kind lacks is empty.
struct optimizer_state {
  std::vector<float> first_moment;
  std::vector<float> second_moment;
  std::uint64_t updates = 0;
};

/// How many moments that kind keeps.
std::size_t moments_of(optimizer_kind kind);

/// PyTorch's SGD, Adam and AdamW over a flat buffer of `size` parameters. Only the constructor
/// allocates. Moments that decay to almost nothing become zero, since arithmetic on denormal
/// floats is many times slower.
class optimizer {
public:
  optimizer(const optimizer_settings& settings, std::size_t size);

  /// Takes the rate from `step`. Adam's bias correction counts calls instead, because a sampled
  /// worker skips some steps.
  void begin_step(std::uint64_t step);

  /// Updates the entries from `offset` on, each once in a step. The result does not depend on how
  /// the buffer is cut, and different threads may update disjoint spans.
  void update(std::size_t offset, std::span<float> parameters, std::span<const float> gradients);

  /// May be overwritten between steps, with moments of the same sizes.
  optimizer_state& state() { return state_; }

private:
  optimizer_settings settings_;
  std::size_t size_;
  optimizer_state state_;
  double rate_ = 0;
  double beta1_power_ = 1;
  double beta2_power_ = 1;
};

}  // namespace covey
