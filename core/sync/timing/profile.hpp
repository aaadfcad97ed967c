#pragma once

#include <cstdint>
#include <vector>

#include "core/schedule/problem.hpp"
#include "core/watch/report.hpp"
#include "core/watch/speed_estimator.hpp"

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

/// Totals are since the link was opened.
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

/// Joins a worker's step profile with the present speeds of its links.
class figures_builder {
public:
  /// `links` has the same links each time: one for each shard, the coordinator's first.
  worker_figures update(step_profile steps, const std::vector<link_sample>& links);

private:
  std::vector<speed_estimator> pulls_;
  std::vector<speed_estimator> pushes_;
};

/// In seconds.
schedule_problem problem_of(const worker_figures& figures);

/// A step with both transfers as the planner sees it, from time zero.
std::vector<timed_span> planned_spans(const worker_figures& figures, const transfer_plan& plan);

/// The usual step under this plan: one with both transfers where every step has them, and
/// otherwise one between synchronisations.
seconds predict_step(const worker_figures& figures, const transfer_plan& plan);

}  // namespace covey
