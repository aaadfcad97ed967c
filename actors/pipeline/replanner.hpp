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

  void ask_for_survey(std::vector<tensor_value> sample) const;

  /// Without stages to beat, the answer always has a plan.
  void ask_for_plan(std::optional<stage_lane> to_beat = std::nullopt);

  /// The answer's plan, if that is now in force. Else null.
  const pipeline_plan* adopt(const plan_answer& answer);

  /// Asks for a better plan if the station's pace calls for one.
  void note_pace(std::uint32_t station, seconds busy);

  void forget_station(std::uint32_t station);

  /// True if the link was there, and a plan may rest on it.
  bool forget_link(std::uint32_t station, std::uint32_t peer);

  void stop() const;

private:
  const pipeline_job& job_;
  planner_actor planner_;
  cluster_figures figures_;
  speed_corrector corrector_;
  std::optional<pipeline_plan> plan_;
  std::uint32_t asked_ = 0;  ///< The generation of the latest request.
  bool waits_ = false;
};

}  // namespace covey
