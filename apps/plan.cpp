#include <memory>

#include "apps/command.hpp"
#include "apps/plan/schedule_command.hpp"

namespace covey {
namespace {

command schedule_command() {
  const auto to = std::make_shared<plan_arguments>();
  return {"schedule",
          "Group layers into transfers that overlap compute",
          "covey plan schedule problem.json",
          {{"FILE", "", "The layers' times, as JSON", &to->file, true},
           {"--json", "", "Print the best plan as JSON, in place of the timelines", &to->json}},
          [to] { return plan_schedule_command(*to); }};
}

}  // namespace

command plan_command() {
  return {.name = "plan",
          .purpose = "Solve a planning problem from a file",
          .example = "covey plan schedule problem.json",
          .subcommands = {schedule_command()}};
}

}  // namespace covey
