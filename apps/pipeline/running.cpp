#include "apps/pipeline/running.hpp"

#include <fmt/core.h>

#include "apps/terminal.hpp"
#include "core/error.hpp"
#include "core/items/item_source.hpp"

namespace covey {

void open_local_input(pipeline_job& job) {
  if (const auto item = job.model->only_item()) {
    if (!job.input.sources.empty())
      throw input_error("the model has no inputs; remove infer.input");
    job.items = one_item({*item});
  } else if (job.source == hub) {
    job.items = open_items(job.input, job.model->inputs());
  }
}

pipeline_outcome run_pipeline(const inference_job& request, launcher& nodes,
                              pipeline_observer& observer, observability& watchers,
                              const std::function<void()>& interrupted) {
  for (const auto& warning : request.warnings) warn(warning);
  say(fmt::format("Planning {} for {}.",
                  request.language ? request.language_name : request.model_file,
                  format_count(request.job.cluster.nodes.size(), "node")));
  auto run = start_pipeline(nodes.system(), request.job, nodes.take_listener(), observer,
                            watchers.inspection());
  if (!request.job.plans_only) watchers.announce(nodes.inspect_line());
  return nodes.run(std::move(run), interrupted);
}

int exit_status(const pipeline_outcome& outcome) {
  if (outcome.cause) return report_failure(*outcome.cause);
  return outcome.interrupted ? interrupt_status() : 0;
}

}  // namespace covey
