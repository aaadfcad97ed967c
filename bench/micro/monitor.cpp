#include "core/monitor/monitor.hpp"

#include <string>

#include "core/maths/vector.hpp"
#include "workload.hpp"

namespace covey {
namespace {

void monitor_measure(benchmark::State& state, monitor_kind kind) {
  const auto size = static_cast<std::size_t>(state.range(0));
  const auto global = random_weights(size, 1);
  const auto model = random_weights(size, 2);
  const auto subject = make_monitor(kind, global, 0);
  std::vector<float> result(state_size(kind));
  while (state.KeepRunning()) subject->measure(model, global, result);
  state.SetLabel(std::string(instruction_set()));
}

void monitor_begin_round(benchmark::State& state, monitor_kind kind) {
  const auto size = static_cast<std::size_t>(state.range(0));
  auto global = random_weights(size, 1);
  auto next = random_weights(size, 2);
  const auto subject = make_monitor(kind, global, 0);
  while (state.KeepRunning()) {
    global.swap(next);
    subject->begin_round(global);
  }
  state.SetLabel(std::string(instruction_set()));
}

BENCHMARK_CAPTURE(monitor_measure, linear, monitor_kind::linear)->Apply(model_sizes);
BENCHMARK_CAPTURE(monitor_measure, sketch, monitor_kind::sketch)->Apply(model_sizes);
BENCHMARK_CAPTURE(monitor_begin_round, linear, monitor_kind::linear)->Apply(model_sizes);

}  // namespace
}  // namespace covey
