#pragma once

#include <string>
#include <vector>

#include "apps/json.hpp"
#include "core/data/batch.hpp"
#include "core/data/classes.hpp"
#include "core/sync/checkpoint.hpp"

namespace covey {

/// The metrics of that task beyond accuracy and loss, each null where it is not defined.
json metric_fields(task_kind task, const metrics& figures);

/// Those, with `baseline`, and for classes `classes`, `positive_class` and `confusion`.
json score_fields(task_kind task, const metrics& figures, const class_list& classes);

/// For each class that has samples.
json class_scores(const committed_model& model, const class_list& classes);

/// Sentences with the metrics beside the baseline, and a warning if the model is no better.
std::vector<std::string> score_lines(task_kind task, const committed_model& model,
                                     const class_list& classes);

/// An aligned table. Empty for more classes than fit a terminal.
std::vector<std::string> confusion_lines(const metrics& figures, const class_list& classes);

/// Rows of numbers, or null.
json confusion_rows(const metrics& figures);

}  // namespace covey
