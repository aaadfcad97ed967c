#include "actors/pipeline/replanner.hpp"

namespace covey {

void replanner::ask_for_survey(std::vector<tensor_value> sample) const {
  caf::anon_send(planner_, planner_request(survey_request{std::move(sample)}));
}

void replanner::ask_for_plan(std::optional<stage_lane> to_beat) {
  waits_ = true;
  caf::anon_send(planner_, planner_request(plan_request{++asked_, figures_, std::move(to_beat)}));
}

const pipeline_plan* replanner::adopt(const plan_answer& answer) {
  if (answer.generation != asked_) return nullptr;
  waits_ = false;
  if (!answer.plan) return nullptr;
  corrector_.follow(*answer.plan);
  return &plan_.emplace(*answer.plan);
}

void replanner::note_pace(std::uint32_t station, seconds busy) {
  const bool may_replan = job_.replans && job_.rules.kind == placement_kind::optimal && !waits_;
  if (may_replan && plan_ && corrector_.correct(figures_, station, busy))
    ask_for_plan(plan_->lanes.front());
}

void replanner::forget_station(std::uint32_t station) {
  figures_.nodes[station].layer_seconds.clear();
  for (std::uint32_t peer = 0; peer < figures_.nodes.size(); ++peer) {
    figures_.bytes_per_second[station][peer] = figures_.bytes_per_second[peer][station] = 0;
  }
}

bool replanner::forget_link(std::uint32_t station, std::uint32_t peer) {
  auto& rates = figures_.bytes_per_second;
  if (peer == hub || peer >= rates[station].size() || rates[station][peer] == 0) return false;
  rates[station][peer] = rates[peer][station] = 0;
  if (!plan_ || waits_) return true;
  const auto has_part = [&, &memory = plan_->node_memory](std::uint32_t node) {
    return node == job_.source || memory[node] > 0;
  };
  return has_part(station) && has_part(peer);
}

void replanner::stop() const { caf::anon_send_exit(planner_, caf::exit_reason::user_shutdown); }

}  // namespace covey
