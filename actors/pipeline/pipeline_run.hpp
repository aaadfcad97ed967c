#pragma once

#include <optional>

#include <map>
#include "actors/cluster/job_handle.hpp"
#include "actors/cluster/topology.hpp"
#include "actors/inspection/inspection_client.hpp"
#include "actors/runtime.hpp"
#include "core/generate/decoder_model.hpp"
#include "core/generate/generation_rules.hpp"
#include "core/generate/sequence.hpp"
#include "core/inference/onnx_model.hpp"
#include "core/pipeline/plan.hpp"
#include "core/pipeline/reorder_buffer.hpp"

// A pipeline as the program sees it, with no actor type in sight.

namespace covey {

/// What a pipeline needs to run its model as a language model, whose stages have state.
struct generation_job {
  std::shared_ptr<const decoder_model> model;
  generation_rules rules;
  std::shared_ptr<sequence_queue> sequences = std::make_shared<sequence_queue>();
};

struct pipeline_job {
  topology cluster;  ///< Station n is `nodes[n - 1]`.
  std::shared_ptr<onnx_model> model;
  std::optional<generation_job> generation;
  placement_rules rules;
  std::string identity;  ///< Equal when the same job is started again.
  bool replans =
      true;  ///< When a node's or a link's speed changes. One that leaves always brings a new plan.

  std::uint32_t source = hub;
  input_settings input;                ///< For a source that is a station.
  std::shared_ptr<item_source> items;  ///< For the hub as the source.
  /// The item to survey the model with; if empty, one is made up if it can be. Else the source's
  /// first.
  std::optional<std::vector<tensor_value>> sample;

  /// Ends with the plan. Nodes that have `flops_per_second` are then only described, not awaited.
  bool plans_only = false;

  /// Once the model has been surveyed.
  const model_outline& outline() const {
    return generation ? generation->model->outline().chain : model->outline();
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
  /// The nodes that are left cannot run the model, for that reason. The job waits for more.
  virtual void stranded(const std::string& /*reason*/) {}
  /// Each item once, in the order of the input.
  virtual void finished(std::vector<item_result>&& /*results*/) {}
  /// A step of a language model has given so many tokens.
  virtual void generated(std::size_t /*tokens*/) {}
};

struct pipeline_outcome {
  std::optional<failure> cause;
  bool interrupted = false;
  std::optional<pipeline_plan> plan;  ///< The last.
  std::uint32_t plans = 0;
  std::vector<std::string> left;
  std::map<std::string, std::uint64_t> peak_memory;  ///< By node; zero where it is not known.
  std::uint64_t wire_bytes = 0;
};

/// Starts the pipeline actor, which waits for the job's nodes. Launching them is up to the caller.
/// `observer` must live until the outcome is ready, and `inspection` as long as `system`. An abort
/// without a cause first finishes the items that have been read.
job_handle<pipeline_outcome> start_pipeline(caf::actor_system& system, const pipeline_job& job,
                                            const link_opener& open, pipeline_observer& observer,
                                            inspection_client& inspection);

}  // namespace covey
