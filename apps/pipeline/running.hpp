#pragma once

#include <functional>

#include "apps/pipeline/pipeline_logger.hpp"
#include "apps/run/launcher.hpp"
#include "apps/watch/observability.hpp"

// What `infer`, `serve` and `check` share.

namespace covey {

/// Opens the input if it lies on this machine, so that a bad one is refused before any node starts.
void open_local_input(pipeline_job& job);

/// Launches the nodes, and returns when the run has ended. The first signal calls `interrupted`,
/// and then ends the run in order.
pipeline_outcome run_pipeline(const inference_job& request, launcher& nodes,
                              pipeline_observer& observer, observability& watchers,
                              const std::function<void()>& interrupted);

/// Says why the run failed, if it did.
int exit_status(const pipeline_outcome& outcome);

}  // namespace covey
