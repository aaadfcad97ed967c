#include "actors/training/planning.hpp"

#include "core/sync/timing/plan_keeper.hpp"

namespace covey {

scheduler_actor spawn_scheduler(caf::actor_system& system, schedule_kind kind, std::size_t layers,
                                std::shared_ptr<replica_inbox> inbox,
                                std::shared_ptr<planning_record> record) {
  return system.spawn([kind, layers, inbox = std::move(inbox),
                       record = std::move(record)]() -> scheduler_actor::behavior_type {
    return {[=, plans = plan_keeper(kind, layers)](const worker_figures& figures) mutable {
      const auto began = thread_cpu_time();
      if (auto change = plans.consider(figures)) inbox->put(std::move(*change));
      record->predicted_step = plans.predicted_step();
      record->cpu_seconds += (thread_cpu_time() - began).count();
    }};
  });
}

profiler_actor spawn_profiler(caf::actor_system& system, std::vector<link> shards,
                              scheduler_actor scheduler, std::shared_ptr<planning_record> record) {
  return system.spawn([shards = std::move(shards), scheduler = std::move(scheduler),
                       record = std::move(record)]() -> profiler_actor::behavior_type {
    return {[=, estimator = link_estimator()](step_profile& profile) mutable {
      const auto began = thread_cpu_time();
      std::vector<link_sample> links;
      links.reserve(shards.size());
      for (const auto& shard : shards) links.push_back(shard.meter().sample());
      caf::anon_send(scheduler, estimator.update(std::move(profile), links));
      record->cpu_seconds += (thread_cpu_time() - began).count();
    }};
  });
}

}  // namespace covey
