#include "core/train/scoring.hpp"

#include <algorithm>
#include <optional>

#include "core/data/batches.hpp"

namespace covey {

score score_on(learner& model, const data_part& tests, std::size_t batch_size,
               const std::function<bool()>& cancelled, rank_resolution resolution) {
  if (tests.indices.empty()) return {};
  const auto& samples = *tests.samples;
  const auto& plan = samples.options().table.plan;
  batch_buffer buffer;
  std::optional<detail_collector> details;
  score sum;
  for (std::span left(tests.indices); !left.empty() && !cancelled();) {
    const auto some = left.first(std::min(batch_size, left.size()));
    left = left.subspan(some.size());
    const auto given = buffer.gather(samples, some);
    sum += model.evaluate(given);
    const auto outputs = model.outputs();
    if (samples.task() == task_kind::next_token || outputs.empty()) continue;
    if (!details) details.emplace(outputs.size() / some.size(), resolution);
    given.targets.empty()
        ? details->add(outputs, given.labels)
        : details->add(outputs, given.targets, plan.target_mean, plan.target_scale);
  }
  sum.loss *= double{plan.target_scale} * plan.target_scale;
  if (details) sum.details = details->finish();
  return sum;
}

}  // namespace covey
