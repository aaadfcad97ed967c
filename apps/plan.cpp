#include <memory>

#include "apps/command.hpp"
#include "apps/plan/commands.hpp"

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

command partition_command() {
  const auto to = std::make_shared<plan_arguments>();
  return {"partition",
          "Place a model's layers on nodes",
          "covey plan partition problem.json --seconds 5",
          {{"FILE", "", "The layers, tensors, nodes and links, as JSON", &to->file, true},
           {"--json", "", "Print the placement as JSON", &to->json},
           {"--seconds", "LIMIT", "Stop searching after this long (default: 10)", &to->seconds}},
          [to] { return plan_partition_command(*to); }};
}

}  // namespace

command plan_command() {
  return {.name = "plan",
          .purpose = "Solve a planning problem from a file",
          .example = "covey plan schedule problem.json",
          .subcommands = {schedule_command(), partition_command()}};
}

}  // namespace covey
