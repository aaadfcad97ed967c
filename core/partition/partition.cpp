#include "core/partition/partition.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/partition/fewest_splits.hpp"
#include "core/partition/host_bound.hpp"
#include "core/partition/period_bracket.hpp"
#include "core/partition/search.hpp"

namespace covey {
namespace {

/// When the bounds are closer than this, one search just under the best period costs less than more
/// bisection.
constexpr double narrow_gap = 1.005;

/// For each search of the first round that builds tables. Later rounds allow four times as many.
constexpr std::uint64_t first_visits = 100'000;

/// Under half a second, so that a bound is tried in good time on the largest problems too.
constexpr std::uint64_t most_first_moves = 400'000;

/// The rest of the time limit is spent on removing needless splits from the answer.
constexpr double share_for_period = 0.95;

/// Up to this many nodes times stages, the first round of the exact search nearly always ends in a
/// proof, and other methods would only delay it.
constexpr std::size_t small_size = 64;

std::size_t nodes_times_stages(const stage_index& index) {
  const auto hosts = index.hosts.size();
  return hosts * (std::min(index.problem.max_splits, 2 * hosts) + 1);
}

bool is_small(const stage_index& index) { return nodes_times_stages(index) <= small_size; }

/// The effort of the heuristics follows the size of a `suffix_bound`, so that they take about as
/// long as the exact search needs to begin.
std::uint64_t first_moves(const stage_index& index) {
  return std::min<std::uint64_t>(3 * index.layers * nodes_times_stages(index), most_first_moves);
}

/// Bisects for the optimal period. A search that finds nothing raises the lower bound, and one that
/// finds a placement lowers the upper bound. A search may run out of visits; each round allows
/// more, and gives more effort to the heuristics and the relaxed bounds.
class period_bisection {
public:
  period_bisection(const stage_index& index, instant deadline)
      : index_(index), deadline_(deadline), host_bound_(index, deadline) {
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
    if (!is_small(index_)) bound_by_hosts();
    // The first round builds no tables, which cost most far above the optimum.
    for (std::uint64_t visits = 0; open();
         visits = std::max<std::uint64_t>(4 * visits, first_visits)) {
      if (visits > 0) {
        const auto effort = is_small(index_) && visits == first_visits ? 0 : visits / first_visits;
        improve(effort);
        descend(visits);
        improve(3 * effort);
      }
      double unsettled = best_.period;
      for (double low = lower_bound_; open() && best_.period > low * narrow_gap;) {
        const double period = period_between(low, best_.period);
        if (!try_period(period, visits)) unsettled = std::min(unsettled, period);
        if (best_.period > period) low = period;
      }
      while (open() && visits > 0 &&
             std::min(unsettled, best_.period) > lower_bound_ * narrow_gap) {
        const double period = period_between(lower_bound_, std::min(unsettled, best_.period));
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
    const auto moves = is_small(index_) ? 0 : first_moves(index_) / 8;
    auto outcome = fewest_splits(index_, best_.nodes, period, moves, deadline);
    best_.nodes = std::move(outcome.nodes);
    visited_ += outcome.visited;
  }

  partition result() const {
    const double throughput = cost_of(index_.problem, best_.nodes).throughput;
    const double bound = proven() ? throughput : std::max(throughput, 1 / lower_bound_);
    return {best_.nodes, throughput, bound, proven(), visited_};
  }

private:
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

  void bound_by_hosts() {
    if (!open() || std::exchange(bounded_by_hosts_, true)) return;
    lower_bound_ = host_bound_.least_period(lower_bound_, best_.period);
  }

  void improve(std::uint64_t effort) {
    if (effort == 0 || !open()) return;
    bound_by_hosts();
    auto bracket = tighten(index_, host_bound_, {lower_bound_, best_.period, best_.nodes},
                           effort * first_moves(index_), deadline_);
    lower_bound_ = bracket.least;
    best_ = {.nodes = std::move(bracket.nodes), .period = bracket.period};
  }

  bool try_period(double period, std::uint64_t visits) {
    if (!attempt({.period = period, .visits = visits, .deadline = deadline_})) return false;
    lower_bound_ = std::max(lower_bound_, std::min(period, best_.period));
    return true;
  }

  const stage_index& index_;
  instant deadline_;
  host_bound host_bound_;
  bool bounded_by_hosts_ = false;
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
