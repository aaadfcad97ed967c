#pragma once

#include "actors/cluster/file_transfer.hpp"
#include "actors/pipeline/pipeline_run.hpp"
#include "actors/shell.hpp"

namespace covey {

struct survey_request {
  std::vector<tensor_value> sample;
};

struct survey_answer {
  std::shared_ptr<const model_outline> model;
  offered_file probe;
  std::string refusal;  ///< If the model does not run on the sample. Nothing else is set then.
};

struct plan_request {
  std::uint32_t generation = 0;
  cluster_figures figures;
  /// The nodes have these stages, which stay if they can run and are not clearly beaten.
  std::vector<stage_lane> earlier;
  bool is_running = false;  ///< Then they need no new plan to stay.
};

struct plan_answer {
  std::uint32_t generation = 0;
  std::optional<pipeline_plan> plan;  ///< Unset if the stages stay.
  std::vector<station_order> orders;
  std::vector<offered_file> files;
  std::string refusal;  ///< Why the nodes cannot run the model. There is no plan then.
};

using planner_request = std::variant<survey_request, plan_request>;
using planner_answer = std::variant<survey_answer, plan_answer>;

}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::planner_request)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::planner_answer)

namespace covey {

using planner_actor = caf::typed_actor<caf::reacts_to<planner_request>>;
using planner_client = parent_actor::extend<caf::reacts_to<planner_answer>>;

/// Starts the actor that does a pipeline's long work, on a thread of its own: it surveys the model,
/// searches for placements, and packs their stages.
planner_actor spawn_planner(caf::actor_system& system, const registry_ptr& registry,
                            const pipeline_job& job, planner_client client);

}  // namespace covey
