#include "actors/pipeline/replanner.hpp"

namespace covey {

void replanner::ask_for_survey(std::vector<tensor_value> sample) const {
  caf::anon_send(planner_, planner_request(survey_request{std::move(sample)}));
}

void replanner::ask(bool is_running) {
  waits_ = true;
  needs_plan_ = !is_running;
  caf::anon_send(planner_, planner_request(plan_request{
                               ++asked_, figures_, plan_ ? plan_->lanes : std::vector<stage_lane>(),
                               is_running}));
}

const pipeline_plan* replanner::adopt(const plan_answer& answer) {
  waits_ = false;
  if (!answer.plan) return nullptr;
  needs_plan_ = false;
  corrector_.follow(*answer.plan);
  return &plan_.emplace(*answer.plan);
}

bool replanner::adapts() const {
  return job_.replans && (job_.rules.kind == placement_kind::optimal ||
                          job_.rules.kind == placement_kind::pipeline);
}

bool replanner::relies_on(std::uint32_t node) const {
  if (!plan_ || waits_ || needs_plan_ || node == job_.source) return true;
  return node < plan_->node_memory.size() && plan_->node_memory[node] > 0;
}

void replanner::note_pace(std::uint32_t station, const pace_report& report) {
  if (adapts() && !waits_ && corrector_.correct(figures_, station, report.busy, report.more_rows))
    ask_for_better_plan();
}

void replanner::stop() const { caf::anon_send_exit(planner_, caf::exit_reason::user_shutdown); }

}  // namespace covey
