#include "actors/training/evaluator.hpp"

#include <algorithm>

#include "core/engine/executor.hpp"
#include "core/train/scoring.hpp"

namespace covey {

evaluator_actor spawn_evaluator(caf::actor_system& system, const registry_ptr& registry,
                                graph model, data_part tests,
                                std::shared_ptr<const std::atomic<bool>> cancelled,
                                evaluation_client client) {
  constexpr std::size_t batch_size = 32;
  const auto gauge = registry->add_actor("evaluator");
  gauge->show("", "a model");
  auto evaluate =
      [model = std::move(model), tests = std::move(tests), cancelled = std::move(cancelled),
       client = std::move(client), spans = registry->spans,
       made = std::make_shared<std::shared_ptr<learner>>()](committed_model& committed) {
        reporting_to(client, [&] {
          const auto began = now();
          auto& scorer = *made;
          if (!scorer) scorer = make_scorer(model, batch_size, 1);
          std::ranges::copy(*committed.model, scorer->parameters().begin());
          std::ranges::copy(committed.statistics, scorer->statistics().begin());
          const auto result = score_on(*scorer, tests, batch_size, [&] { return !!*cancelled; });
          spans->trace({span_kind::score, began, now(), committed.syncs, committed.step});
          if (!*cancelled) caf::anon_send(client, evaluated{std::move(committed), result});
        });
      };
  return spawn_on_thread(system,
                         [gauge, evaluate = std::move(evaluate)](evaluator_actor::pointer self) {
                           return gauged<committed_model>(self, gauge, evaluate);
                         });
}

}  // namespace covey
