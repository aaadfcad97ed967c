#include "actors/training/evaluator.hpp"

#include <algorithm>

#include "core/engine/executor.hpp"
#include "core/sync/scoring.hpp"

namespace covey {

evaluator_actor spawn_evaluator(caf::actor_system& system, graph model, data_part tests,
                                std::shared_ptr<const std::atomic<bool>> cancelled,
                                evaluation_client client) {
  constexpr std::size_t batch_size = 32;
  return system.spawn<caf::detached>(
      [model = std::move(model), tests = std::move(tests), cancelled = std::move(cancelled),
       client = std::move(client)]() -> evaluator_actor::behavior_type {
        return {[=, scorer = std::shared_ptr<learner>()](milestone& committed) mutable {
          reporting_to(client, [&] {
            if (!scorer) scorer = make_scorer(model, batch_size, 1);
            std::ranges::copy(*committed.model, scorer->parameters().begin());
            std::ranges::copy(committed.statistics, scorer->statistics().begin());
            const auto result = score_on(*scorer, tests, batch_size, [&] { return !!*cancelled; });
            if (!*cancelled) caf::anon_send(client, evaluated{std::move(committed), result});
          });
        }};
      });
}

}  // namespace covey
