#pragma once

#include <optional>

#include "actors/cluster/job_handle.hpp"
#include "actors/cluster/topology.hpp"
#include "actors/inspection/inspection_client.hpp"
#include "actors/runtime.hpp"
#include "core/inference/onnx_model.hpp"
#include "core/pipeline/plan.hpp"
#include "core/pipeline/reorder_buffer.hpp"

// A pipeline as the program sees it, with no actor type in sight.

namespace covey {

struct pipeline_job {
  topology cluster;  ///< Station n is `nodes[n - 1]`.
  std::shared_ptr<onnx_model> model;
  placement_rules rules;
  bool replans = true;  ///< When a node's speed changes. One that leaves always brings a new plan.

  std::uint32_t source = hub;
  input_settings input;                ///< For a source that is a station.
  std::shared_ptr<item_source> items;  ///< For the hub as the source.
  /// The item to survey the model with; if empty, one is made up if it can be. Else the source's
  /// first.
  std::optional<std::vector<tensor_value>> sample;

  /// Ends with the plan. Nodes that have `flops_per_second` are then only described, not awaited.
  bool plans_only = false;

  const std::string& name_of(std::uint32_t station) const {
    return cluster.nodes[station - 1].name;
  }
  bool describes(const node_spec& node) const { return plans_only && node.flops_per_second; }
};

/// Called by the pipeline, on one thread at a time. An exception fails the run.
class pipeline_observer {
public:
  virtual ~pipeline_observer() = default;
  /// News for the user that is no failure.
  virtual void noted(const std::string& text) = 0;
  virtual void joined(const std::string& /*node*/) {}
  virtual void left(const std::string& node, const std::string& reason) = 0;
  virtual void planned(const pipeline_plan& plan) = 0;
  /// No made-up item fits, for that reason, so planning waits for the source.
  virtual void awaits_first_item(const std::string& /*reason*/) {}
  /// The plan's stages are loaded, and items flow.
  virtual void running() {}
  /// Once for each item, in the order of the input.
  virtual void finished(item_result&& /*result*/) {}
};

struct pipeline_outcome {
  std::optional<failure> cause;
  bool interrupted = false;
  std::optional<pipeline_plan> plan;  ///< The last.
  std::uint32_t plans = 0;
  std::vector<std::string> left;
  std::vector<std::uint64_t> peak_memory;  ///< By node; zero where it is not known.
  std::uint64_t wire_bytes = 0;
};

/// Starts the pipeline actor, which waits for the job's nodes. Launching them is up to the caller.
/// `observer` must live until the outcome is ready, and `inspection` as long as `system`. An abort
/// without a cause first finishes the items that have been read.
job_handle<pipeline_outcome> start_pipeline(caf::actor_system& system, const pipeline_job& job,
                                            const link_opener& open, pipeline_observer& observer,
                                            inspection_client& inspection);

}  // namespace covey
