#include "actors/training/job_model.hpp"

#include "core/error.hpp"

namespace covey {
namespace {

agreed_model resumed_model(const training_job& job, const stored_checkpoint& saved) {
  auto terms = saved.manifest.terms;
  terms.options.augment = job.data.options.augment;
  auto model = fit_model(job.model, job.settings.seed, std::move(terms));
  require_same(saved, {{"model", describe(model)}});
  return model;
}

}  // namespace

agreed_model model_for(const training_job& job, std::span<const data_holder> holders) {
  auto model =
      job.resumed ? resumed_model(job, *job.resumed) : agree(job.model, job.settings.seed, holders);
  const auto& network = model.network();
  if (const auto blocks = block_map(network.layout, 1).size(); job.settings.shards > blocks) {
    throw input_error("{} has {} blocks, too few to share among {} servers", network.name, blocks,
                      job.settings.shards);
  }
  if (network.task == task_kind::regression && job.stop.accuracy) {
    throw input_error("the task is regression, which has no accuracy; set stop.loss instead");
  }
  if (network.statistics > max_statistics) {
    throw input_error(
        "{} has {} batch-normalisation statistics, and at most {} can be averaged; set "
        "model.freeze_statistics",
        network.name, network.statistics, max_statistics);
  }
  return model;
}

}  // namespace covey
