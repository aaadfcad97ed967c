#pragma once

#include <functional>

#include "apps/job/inference_keys.hpp"
#include "apps/run/launcher.hpp"

// What `infer`, `serve` and `check` share.

namespace covey {

/// Tells the terminal of a pipeline's news and plans.
class pipeline_narrator : public pipeline_observer {
public:
  explicit pipeline_narrator(const pipeline_job& job) : job_(job) {}

  void noted(const std::string& text) override;
  void planned(const pipeline_plan& plan) override;

protected:
  const pipeline_job& job() const { return job_; }

private:
  const pipeline_job& job_;
  std::vector<std::string> told_;
};

/// Opens the input if it lies on this machine, so that a bad one is refused before any node starts.
void open_local_input(pipeline_job& job);

/// Launches the nodes, and returns when the run has ended. The first signal calls `interrupted`,
/// and then ends the run in order.
pipeline_outcome run_pipeline(const inference_job& request, launcher& nodes,
                              pipeline_observer& observer,
                              const std::function<void()>& interrupted);

/// Says why the run failed, if it did.
int exit_status(const pipeline_outcome& outcome);

}  // namespace covey
