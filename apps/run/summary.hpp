#pragma once

#include "actors/training/training_run.hpp"
#include "apps/json.hpp"

namespace covey {

struct membership_changes {
  std::vector<membership_change> joined;
  std::vector<membership_change> left;
};

/// An empty reason is left out.
json fields_of(const membership_change& change);

/// "lenet5 (61,706 parameters, 10 classes)".
std::string label_of(const graph& model);

/// "a script's model (61,706 trained parameters)".
std::string label_of(const model_manifest& model);

/// "accuracy 0.8812" for a classifier, else "loss 1.532".
std::string score_text(task_kind task, double accuracy, double loss);

/// Null for regression.
json accuracy_field(task_kind task, double accuracy);

json node_scores(task_kind task, const committed_model& model, bool with_steps = false);

json bytes_of(const committed_model& model, std::uint64_t wire_bytes);

/// The payload of a step under `sync`, without compression.
double bytes_per_synchronous_step(const training_job& job, std::size_t parameters);

/// What `summary.json` holds and `--json` prints. `model` is the outcome's result.
json summarise(const training_job& job, const run_outcome& outcome, const committed_model& model,
               const membership_changes& changes);

/// Prints the summary as sentences.
void say_summary(const training_job& job, const run_outcome& outcome, const committed_model& model);

}  // namespace covey
