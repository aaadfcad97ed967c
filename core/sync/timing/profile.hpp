#pragma once

#include <cstdint>
#include <vector>

#include "core/schedule/problem.hpp"
#include "core/watch/report.hpp"

namespace covey {

struct layer_profile {
  seconds unpack{};
  seconds forward{};
  seconds backward{};  ///< With the layer's optimiser step, where the worker takes one.
  seconds pack{};
  double pull_bytes = 0;
  double push_bytes = 0;
};

/// A worker's means over the steps since its last profile.
struct step_profile {
  std::uint64_t step = 0;
  std::uint64_t epoch = 0;
  std::vector<layer_profile> layers;
  seconds monitor{};
  bool exchanges_every_step = false;
  bool waits_every_step = false;  ///< For an answer from the coordinator.
};

/// Bulk that has crossed one direction of a link since it was opened, and the time that took.
struct transfer_totals {
  double bytes = 0;
  seconds time{};
};

struct link_sample {
  transfer_totals pulled;
  transfer_totals pushed;
  seconds handover{};  ///< What it takes one end to pass a message between its threads.
  seconds round_trip{};
};

/// All that a worker's scheduler needs to know. A rate is zero until it has been measured.
struct worker_figures {
  step_profile steps;
  double pull_bytes_per_second = 0;
  double push_bytes_per_second = 0;
  seconds overhead{};  ///< The fixed cost of a transfer.
  seconds answer{};    ///< From the last byte sent until the first byte of the answer.
};

/// Turns the running totals of a worker's links into its present figures.
class link_estimator {
public:
  /// `links` has the same links each time: one for each shard, the coordinator's first.
  worker_figures update(step_profile steps, const std::vector<link_sample>& links);

private:
  struct direction {
    transfer_totals seen;
    transfer_totals recent;  ///< Older traffic fades out of it.

    double rate(const transfer_totals& totals);
  };

  std::vector<direction> pulls_;
  std::vector<direction> pushes_;
};

/// In seconds.
schedule_problem problem_of(const worker_figures& figures);

/// A step with both transfers as the planner sees it, from time zero.
std::vector<timed_span> planned_spans(const worker_figures& figures, const transfer_plan& plan);

/// The usual step under this plan: one with both transfers where every step has them, and
/// otherwise one between synchronisations.
seconds predict_step(const worker_figures& figures, const transfer_plan& plan);

}  // namespace covey
