#include "core/sync/timing/transfer_planner.hpp"

#include <cmath>
#include <numeric>

namespace covey {
namespace {

// Shares of a step's whole work, compute and transfers together.
constexpr double drift_to_plan = 0.02;
constexpr double drift_to_announce = 0.25;

/// A plan is kept unless another is this much better, so that noise does not flip between equals.
constexpr double least_gain = 0.005;

constexpr std::array margins{1.25, 1.6, 2.5};

double sum(const auto& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

double drift(const auto& from, const auto& to) {
  double moved = 0;
  for (std::size_t at = 0; at < from.size(); ++at) moved += std::abs(to[at] - from[at]);
  return moved / sum(to);
}

schedule_problem with_slower_links(schedule_problem problem, double factor) {
  for (auto& time : problem.pull) time *= factor;
  for (auto& time : problem.push) time *= factor;
  return problem;
}

/// Where transfers are hidden, many plans are about as good as the best, which hides them only
/// just. A link's share varies from step to step, so take the one meant for the slowest link.
transfer_plan plan_with_margin(const schedule_problem& problem) {
  auto plan = plan_transfers(schedule_kind::dynacomm, problem);
  const auto forward_limit = (1 + least_gain) * forward_time(problem, plan.forward);
  const auto backward_limit = (1 + least_gain) * backward_time(problem, plan.backward);
  for (const auto factor : margins) {
    auto safer = plan_transfers(schedule_kind::dynacomm, with_slower_links(problem, factor));
    if (forward_time(problem, safer.forward) <= forward_limit) plan.forward = safer.forward;
    if (backward_time(problem, safer.backward) <= backward_limit) plan.backward = safer.backward;
  }
  return plan;
}

double duration_of(const schedule_problem& problem, const transfer_plan& plan) {
  return forward_time(problem, plan.forward) + backward_time(problem, plan.backward);
}

}  // namespace

transfer_plan first_plan(schedule_kind kind, std::size_t layers) {
  const segments cuts = kind == schedule_kind::sequential
                            ? segments{static_cast<std::uint32_t>(layers)}
                            : segments(layers, 1);
  return {cuts, cuts};
}

transfer_planner::transfer_planner(schedule_kind kind, std::size_t layers)
    : kind_(kind), plan_(first_plan(kind, layers)) {}

std::optional<schedule_change> transfer_planner::consider(const worker_figures& figures) {
  const bool measured = figures.pull_bytes_per_second > 0 && figures.push_bytes_per_second > 0;
  if (!measured && figures.steps.exchanges_every_step) return std::nullopt;

  bool news = false;
  if (measured) {
    const auto problem = problem_of(figures);
    const totals present{sum(problem.pull), sum(problem.forward), sum(problem.backward),
                         sum(problem.push)};
    if (epoch_ != figures.steps.epoch || drift(planned_for_, present) > drift_to_plan) {
      news = adopt_better_plan(problem) || drift(announced_for_, present) > drift_to_announce;
      epoch_ = figures.steps.epoch;
      planned_for_ = present;
      if (news) announced_for_ = present;
    }
  }
  const auto predicted = predict_step(figures, plan_);
  predictions_.add(predicted);
  if (!news) return std::nullopt;
  return schedule_change{.step = figures.steps.step,
                         .plan = plan_,
                         .pull_bytes_per_second = figures.pull_bytes_per_second,
                         .push_bytes_per_second = figures.push_bytes_per_second,
                         .overhead = figures.overhead,
                         .predicted_step = predicted};
}

bool transfer_planner::adopt_better_plan(const schedule_problem& problem) {
  auto plan =
      kind_ == schedule_kind::dynacomm ? plan_with_margin(problem) : plan_transfers(kind_, problem);
  const auto gains_on = [&](const schedule_problem& figures) {
    return duration_of(figures, plan) < (1 - least_gain) * duration_of(figures, plan_);
  };
  // The first plan was a stand-in, so the method's own replaces it whatever it gains.
  const bool better =
      !epoch_ || gains_on(problem) || gains_on(with_slower_links(problem, margins[0]));
  if (plan == plan_ || !better) return false;
  plan_ = std::move(plan);
  return true;
}

}  // namespace covey
