#include "core/optimize/optimizer.hpp"

#include <string>

#include "core/maths/vector.hpp"
#include "workload.hpp"

namespace covey {
namespace {

/// The first update has gradients of about `first`, and all the timed ones of about `later`.
void time_updates(benchmark::State& state, optimizer_kind kind, float first, float later) {
  const auto size = static_cast<std::size_t>(state.range(0));
  auto parameters = random_weights(size, 1);
  optimizer method({.kind = kind}, size);
  std::uint64_t step = 0;
  const auto gradients_of = [&](float scale) {
    std::vector<float> gradients(size);
    add_scaled(gradients, scale, random_weights(size, 2));
    return gradients;
  };
  method.begin_step(++step);
  method.update(0, parameters, gradients_of(first));

  const auto gradients = gradients_of(later);
  while (state.KeepRunning()) {
    method.begin_step(++step);
    method.update(0, parameters, gradients);
  }
  state.SetLabel(std::string(instruction_set()));
}

void optimizer_step(benchmark::State& state, optimizer_kind kind) {
  time_updates(state, kind, 1, 1);
}

/// The moments of dead units decay towards denormal floats, which must not cost more.
void optimizer_step_dead(benchmark::State& state, optimizer_kind kind) {
  time_updates(state, kind, 1e-14F, 0);
}

BENCHMARK_CAPTURE(optimizer_step, sgd, optimizer_kind::sgd)->Apply(model_sizes);
BENCHMARK_CAPTURE(optimizer_step, momentum, optimizer_kind::momentum)->Apply(model_sizes);
BENCHMARK_CAPTURE(optimizer_step, nesterov, optimizer_kind::nesterov)->Apply(model_sizes);
BENCHMARK_CAPTURE(optimizer_step, adam, optimizer_kind::adam)->Apply(model_sizes);
BENCHMARK_CAPTURE(optimizer_step_dead, momentum, optimizer_kind::momentum)->Apply(model_sizes);
BENCHMARK_CAPTURE(optimizer_step_dead, adam, optimizer_kind::adam)->Apply(model_sizes);

}  // namespace
}  // namespace covey
