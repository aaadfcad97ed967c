#include "core/partition/partition.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/partition/search.hpp"

namespace covey {
namespace {

/// When the bounds are closer than this, one search just under the best period costs less than more
/// bisection.
constexpr double narrow_gap = 1.005;

/// The rest of the time limit is spent on removing needless splits from the answer.
constexpr double share_for_period = 0.95;

/// Bisects for the optimal period. A search that finds nothing raises the lower bound, and one that
/// finds a placement lowers the upper bound. A search may run out of visits; each round allows
/// more.
class period_bisection {
public:
  period_bisection(const stage_index& index, instant deadline)
      : index_(index), deadline_(deadline) {
    double speed = 0;
    for (std::size_t rank = 0; rank < index.hosts.size() && rank <= index.problem.max_splits;
         ++rank) {
      speed += index.speed[index.hosts[rank]];
    }
    if (speed > 0) lower_bound_ = index.work_after[0] / speed;
  }

  bool proven() const { return lower_bound_ >= best_.period; }
  bool found() const { return !best_.nodes.empty(); }

  void find_first() {
    attempt({.splits = 0});
    if (!found()) attempt({.any = true, .deadline = deadline_}, true);
  }

  void narrow() {
    // The first round builds no tables, which cost most far above the optimum.
    for (std::uint64_t visits = 0; open(); visits = std::max<std::uint64_t>(4 * visits, 100'000)) {
      if (visits > 0) descend(visits);
      double unsettled = best_.period;
      for (double low = lower_bound_; open() && best_.period > low * narrow_gap;) {
        const double period = between(low, best_.period);
        if (!try_period(period, visits)) unsettled = std::min(unsettled, period);
        if (best_.period > period) low = period;
      }
      while (open() && visits > 0 &&
             std::min(unsettled, best_.period) > lower_bound_ * narrow_gap) {
        const double period = between(lower_bound_, std::min(unsettled, best_.period));
        if (!try_period(period, visits)) unsettled = period;
      }
      if (!open()) return;
      const bool close = best_.period <= lower_bound_ * narrow_gap;
      attempt({.period = best_.period * (1 - period_tolerance),
               .visits = (close ? 64 : 4) * visits,
               .deadline = deadline_},
              true);
    }
  }

  void drop_splits(instant deadline) {
    const double period = best_.period * (1 + period_tolerance / 2);
    for (auto stages = placed_stages(best_.nodes).size(); stages > 1;) {
      auto outcome =
          search({.period = period, .splits = stages - 2, .any = true, .deadline = deadline});
      if (outcome.nodes.empty()) return;
      best_.nodes = std::move(outcome.nodes);
      stages = placed_stages(best_.nodes).size();
    }
  }

  partition result() const {
    const double throughput = cost_of(index_.problem, best_.nodes).throughput;
    const double bound = proven() ? throughput : std::max(throughput, 1 / lower_bound_);
    return {best_.nodes, throughput, bound, proven(), visited_};
  }

private:
  static double between(double low, double high) {
    return low > 0 ? std::sqrt(low) * std::sqrt(high) : high / 2;
  }

  bool open() const { return !proven() && now() < deadline_; }

  search_outcome search(const search_goal& goal) {
    auto outcome = search_placements(index_, goal);
    visited_ += outcome.visited;
    return outcome;
  }

  /// A `decisive` search proves the best placement optimal if it finishes without a new one.
  bool attempt(const search_goal& goal, bool decisive = false) {
    const auto outcome = search(goal);
    if (outcome.period < best_.period) best_ = outcome;
    if (decisive && outcome.settled && !(goal.any && found())) lower_bound_ = best_.period;
    return outcome.settled;
  }

  /// On slow links a proof costs about the same at any period, so one search just under the best
  /// period is cheaper than bisection. It restarts soon after it finds a placement, since the
  /// tables for the shorter period prune more.
  void descend(std::uint64_t visits) {
    for (double before = no_limit; open() && best_.period < before;) {
      before = best_.period;
      attempt({.period = before * (1 - period_tolerance),
               .visits = visits,
               .visits_after_find = visits / 10,
               .deadline = deadline_},
              true);
    }
  }

  bool try_period(double period, std::uint64_t visits) {
    if (!attempt({.period = period, .visits = visits, .deadline = deadline_})) return false;
    lower_bound_ = std::max(lower_bound_, std::min(period, best_.period));
    return true;
  }

  const stage_index& index_;
  instant deadline_;
  search_outcome best_;
  double lower_bound_ = 0;
  std::uint64_t visited_ = 0;
};

}  // namespace

partition best_partition(const partition_problem& problem, std::optional<seconds> limit) {
  const auto start = now();
  const auto time = limit.value_or(seconds(no_limit));
  const stage_index index(problem);
  period_bisection bisection(index, start + share_for_period * time);
  bisection.find_first();
  if (!bisection.found()) {
    if (bisection.proven())
      throw input_error("no valid placement: {}", explain_infeasibility(problem));
    throw input_error(
        "no valid placement was found in {:g} s, though there may be one; allow more time",
        time.count());
  }
  bisection.narrow();
  bisection.drop_splits(start + time);
  return bisection.result();
}

}  // namespace covey
