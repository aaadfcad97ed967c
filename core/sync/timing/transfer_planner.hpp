#pragma once

#include <array>
#include <optional>

#include "core/schedule/planner.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/timing/profile.hpp"
#include "core/sync/timing/running_median.hpp"

namespace covey {

/// The plan that a worker follows until something has been measured.
transfer_plan first_plan(schedule_kind kind, std::size_t layers);

/// Keeps one worker's plan up to date: it plans again in each epoch, and when the figures drift.
class transfer_planner {
public:
  transfer_planner(schedule_kind kind, std::size_t layers);

  /// Answers where there is news: another plan, or much changed figures for the same one.
  std::optional<schedule_change> consider(const worker_figures& figures);

  const transfer_plan& plan() const { return plan_; }

  /// The median of the predictions so far; zero before the first.
  seconds predicted_step() const { return predictions_.value(); }

private:
  using totals = std::array<double, 4>;

  bool adopt_better_plan(const schedule_problem& problem);

  schedule_kind kind_;
  transfer_plan plan_;
  std::optional<std::uint64_t> epoch_;
  totals planned_for_{};
  totals announced_for_{};
  running_median predictions_;
};

}  // namespace covey
