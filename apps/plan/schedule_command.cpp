#include "apps/plan/schedule_command.hpp"

#include <fmt/format.h>

#include <iostream>
#include <stdexcept>

#include "apps/plan/schedule_chart.hpp"
#include "apps/plan/schedule_file.hpp"
#include "core/schedule/planner.hpp"

namespace covey {
namespace {

std::string pass_json(const segments& cuts, double time) {
  return fmt::format(R"({{"segments": [{}], "time": {}}})", fmt::join(cuts, ", "), time);
}

std::string best_plan_json(const schedule_problem& problem) {
  const auto plan = plan_transfers(schedule_kind::dynacomm, problem);
  return fmt::format("{{\"forward\": {}, \"backward\": {}}}\n",
                     pass_json(plan.forward, forward_time(problem, plan.forward)),
                     pass_json(plan.backward, backward_time(problem, plan.backward)));
}

}  // namespace

int plan_schedule_command(const plan_arguments& arguments) {
  const auto problem = read_schedule_problem(arguments.file);
  std::cout << (arguments.json ? best_plan_json(problem) : chart_schedules(problem)) << std::flush;
  if (!std::cout) throw std::runtime_error("cannot write to standard output");
  return 0;
}

}  // namespace covey
