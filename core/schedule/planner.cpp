#include "core/schedule/planner.hpp"

#include <stdexcept>

#include "core/schedule/pass.hpp"

namespace covey {
namespace {

transfer_plan plan_sequential(const schedule_problem& problem) {
  const segments whole{static_cast<std::uint32_t>(problem.pull.size())};
  return {whole, whole};
}

transfer_plan plan_layerwise(const schedule_problem& problem) {
  const segments singles(problem.pull.size(), 1);
  return {singles, singles};
}

/// In the order of `schedule_kind`.
constexpr std::array planners{plan_dynacomm, plan_sequential, plan_layerwise, plan_ibatch};
static_assert(planners.size() == schedule_names.size());

}  // namespace

transfer_plan plan_transfers(schedule_kind kind, const schedule_problem& problem) {
  if (forward_pass(problem).layers() == 0) throw std::invalid_argument("no layers to schedule");
  return planners.at(static_cast<std::size_t>(kind))(problem);
}

}  // namespace covey
