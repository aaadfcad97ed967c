#include "core/schedule/planner.hpp"
#include "workload.hpp"

namespace covey {
namespace {

void measure_planner(benchmark::State& state, schedule_kind kind) {
  random_stream random(1, purpose::sampling);
  schedule_problem problem{.overhead = 0.1};
  for (auto* times : {&problem.pull, &problem.forward, &problem.backward, &problem.push}) {
    times->resize(state.range(0));
    for (auto& time : *times) time = random.uniform();
  }
  while (state.KeepRunning()) benchmark::DoNotOptimize(plan_transfers(kind, problem));
}

void plan_dynacomm(benchmark::State& state) { measure_planner(state, schedule_kind::dynacomm); }
void plan_ibatch(benchmark::State& state) { measure_planner(state, schedule_kind::ibatch); }

BENCHMARK(plan_dynacomm)->Arg(1000)->Unit(benchmark::kMillisecond);
BENCHMARK(plan_ibatch)->Arg(1000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace covey
