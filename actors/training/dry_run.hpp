#pragma once

#include "actors/training/training_run.hpp"

// A training job up to its first step, which finds out what would go wrong on each node.

namespace covey {

struct node_finding {
  node_spec spec;
  std::optional<std::string> version;  ///< Unset if it was never reached.
  std::optional<data_report> data;
  seconds step{};
  std::optional<failure> trouble;
};

struct dry_run_outcome {
  std::vector<node_finding> nodes;
  std::optional<data_report> own_data;  ///< What the coordinator would score models on.
  std::optional<agreed_model> model;
  std::optional<failure> cause;  ///< What no single node is to blame for.
};

struct dry_run_handle {
  std::future<dry_run_outcome> outcome;
  std::function<void(failure)> abort;
  std::function<void(failure)> casualty;
};

/// Nodes that join by themselves get the cluster's timeout to do so. Workers time their steps one
/// after another, so that those on one machine do not disturb each other.
dry_run_handle start_dry_run(runtime& actors, training_job job, socket_handle listener,
                             std::function<void(const std::string&)> note);

}  // namespace covey
