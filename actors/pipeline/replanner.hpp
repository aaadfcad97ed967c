#pragma once

#include "actors/pipeline/planner.hpp"
#include "core/pipeline/speed_corrector.hpp"

namespace covey {

/// The pipeline's side of its planner: the cluster's figures as they change, the plan in force,
/// and which request is the one that counts.
class replanner {
public:
  /// `job` must outlive the replanner.
  replanner(const pipeline_job& job, planner_actor planner)
      : job_(job), planner_(std::move(planner)) {}

  cluster_figures& figures() { return figures_; }
  const std::optional<pipeline_plan>& plan() const { return plan_; }
  bool waits() const { return waits_; }
  bool is_latest(const plan_answer& answer) const { return answer.generation == asked_; }

  void ask_for_survey(std::vector<tensor_value> sample) const;

  /// The stages have stopped, so the answer has a plan or a refusal.
  void ask_for_plan() { ask(false); }

  /// The stages go on running unless the answer has a plan.
  void ask_for_better_plan() { ask(!needs_plan_); }

  /// Whether changes of speed may bring a new plan.
  bool adapts() const;

  /// Whether the node has a part in the plan, or may get one in the plan that is being made.
  bool relies_on(std::uint32_t node) const;

  /// For the latest answer: its plan, which is now in force. Null if it has none.
  const pipeline_plan* adopt(const plan_answer& answer);

  /// Asks for a better plan if the station's pace calls for one.
  void note_pace(std::uint32_t station, const pace_report& report);

  void stop() const;

private:
  void ask(bool is_running);

  const pipeline_job& job_;
  planner_actor planner_;
  cluster_figures figures_;
  speed_corrector corrector_;
  std::optional<pipeline_plan> plan_;
  std::uint32_t asked_ = 0;  ///< The generation of the latest request.
  bool waits_ = false;
  bool needs_plan_ = true;
};

}  // namespace covey
