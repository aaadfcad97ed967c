#include "actors/worker/planning.hpp"

#include "core/sync/timing/transfer_planner.hpp"

namespace covey {
namespace {

void show_plan(actor_gauge& gauge, const transfer_plan& plan, seconds predicted_step) {
  gauge.set("forward", std::vector<double>(plan.forward.begin(), plan.forward.end()));
  gauge.set("backward", std::vector<double>(plan.backward.begin(), plan.backward.end()));
  gauge.set("predicted_step_ms", milliseconds(predicted_step));
}

void show_figures(actor_gauge& gauge, const worker_figures& figures) {
  seconds forward{};
  seconds backward{};
  for (const auto& layer : figures.steps.layers) {
    forward += layer.forward;
    backward += layer.backward;
  }
  gauge.set("forward_ms", milliseconds(forward));
  gauge.set("backward_ms", milliseconds(backward));
  gauge.set("pull_bytes_per_second", figures.pull_bytes_per_second);
  gauge.set("push_bytes_per_second", figures.push_bytes_per_second);
  gauge.set("overhead_ms", milliseconds(figures.overhead));
}

}  // namespace

scheduler_actor spawn_scheduler(caf::actor_system& system, const registry_ptr& registry,
                                schedule_kind kind, std::size_t layers,
                                std::shared_ptr<session_inbox> inbox,
                                std::shared_ptr<planning_record> record) {
  const auto gauge = registry->add_actor("scheduler");
  const auto plans = std::make_shared<transfer_planner>(kind, layers);
  gauge->show("", "figures");
  show_plan(*gauge, plans->plan(), {});
  const auto consider = [=, spans = registry->spans, inbox = std::move(inbox),
                         record = std::move(record)](const worker_figures& figures) {
    const auto began = thread_cpu_time();
    if (auto change = plans->consider(figures)) inbox->put(std::move(*change));
    record->predicted_step = plans->predicted_step();
    show_plan(*gauge, plans->plan(), record->predicted_step);
    if (figures.push_bytes_per_second > 0)
      spans->set_planned(planned_spans(figures, plans->plan()));
    record->cpu_seconds += (thread_cpu_time() - began).count();
  };
  return system.spawn(
      [=](scheduler_actor::pointer self) { return gauged<worker_figures>(self, gauge, consider); });
}

profiler_actor spawn_profiler(caf::actor_system& system, const registry_ptr& registry,
                              std::vector<link> shards, scheduler_actor scheduler,
                              std::shared_ptr<planning_record> record) {
  const auto gauge = registry->add_actor("profiler");
  gauge->show("", "steps");
  const auto join = [gauge, builder = std::make_shared<figures_builder>(),
                     shards = std::move(shards), scheduler = std::move(scheduler),
                     record = std::move(record)](step_profile& profile) {
    const auto began = thread_cpu_time();
    std::vector<link_sample> links;
    links.reserve(shards.size());
    for (const auto& shard : shards) links.push_back(shard.meter().sample());
    auto figures = builder->update(std::move(profile), links);
    show_figures(*gauge, figures);
    caf::anon_send(scheduler, std::move(figures));
    record->cpu_seconds += (thread_cpu_time() - began).count();
  };
  return system.spawn(
      [=](profiler_actor::pointer self) { return gauged<step_profile>(self, gauge, join); });
}

}  // namespace covey
