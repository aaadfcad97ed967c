#pragma once

#include "actors/training/training_run.hpp"

// A training job up to its first step, which finds out what would go wrong on each node.

namespace covey {

struct node_finding {
  node_spec spec;
  std::optional<std::string> version;  ///< Unset if it was never reached.
  std::optional<data_report> data;
  seconds step{};
  std::optional<failure> error;
  bool exited = false;  ///< The error is that of its process, and so names the node already.
};

struct dry_run_outcome {
  std::vector<node_finding> nodes;
  std::optional<data_report> own_data;  ///< What the coordinator would score models on.
  std::optional<agreed_model> model;
  std::optional<planned_table> table;
  std::optional<failure> cause;  ///< An error of the job as a whole.
};

/// Nodes that join by themselves get the cluster's timeout to do so. Workers time their steps one
/// after another, so that those on one machine do not disturb each other.
job_handle<dry_run_outcome> start_dry_run(caf::actor_system& system, const training_job& job,
                                          const link_opener& open,
                                          const std::function<void(const std::string&)>& note,
                                          inspection_client& inspection);

}  // namespace covey
