#include "core/partition/local_search.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/partition/overload.hpp"

namespace covey {
namespace {

/// The mean penalty that a change may add. It can be low, since the weights lead out of minima.
constexpr double temperature = 0.02;

constexpr std::uint64_t moves_per_weighing = 150;

/// Weights that grow slowly pack nodes tightly, and those that grow fast find ways around slow
/// links. The seed chooses.
constexpr double slow_growth = 1.1;
constexpr double fast_growth = 1.5;

/// A target just under the best period is in reach, and a distant one would not be.
constexpr double target_step = 0.998;

/// The least period may itself be out of reach, so the target stays this far above it.
constexpr double target_margin = 1.001;

/// The groups from `begin` up to but not including `end`, all on `node`.
struct group_run {
  std::size_t begin;
  std::size_t end;
  std::size_t node;
};

/// Draws changes to a placement of groups.
class move_source {
public:
  move_source(const stage_index& index, const std::vector<std::size_t>& nodes, std::size_t groups,
              std::uint64_t seed)
      : hosts_(index.hosts), nodes_(nodes), groups_(groups), engine_(seed) {}

  /// Half of the changes begin at one of the `culprits`.
  std::span<const group_move> draw(const std::vector<std::size_t>& culprits) {
    moves_.clear();
    const bool focus = !culprits.empty() && one_in(2);
    const auto run = run_at(focus ? culprits[below(culprits.size())] : below(groups_));
    const auto kind = below(16);
    if (kind < 5) {
      give(run, neighbour_of(run));
    } else if (kind < 9) {
      give(run, any_host());
    } else if (kind < 13) {
      trade(run, run_at(below(groups_)));
    } else if (kind < 15) {
      pass_on(run, run_at(below(groups_)));
    } else {
      swap_nodes(run.node, any_host());
    }
    return moves_;
  }

  /// How much the next change may add to the penalty.
  double allowance() {
    return -temperature * std::log(static_cast<double>(1 + below(1 << 16)) / (1 << 16));
  }

private:
  /// The standard's distributions differ between libraries, and its engines do not.
  std::size_t below(std::size_t count) { return (engine_() >> 32) * count >> 32; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  std::size_t any_host() { return hosts_[below(hosts_.size())]; }

  /// The whole stage around the group, its head, its tail, or a piece of it.
  group_run run_at(std::size_t group) {
    group_run run{group, group + 1, nodes_[group]};
    const auto reach = [&] { return one_in(2) ? groups_ : below(1 + below(8)); };
    for (auto left = reach(); left > 0 && run.begin > 0; --left, --run.begin) {
      if (nodes_[run.begin - 1] != run.node) break;
    }
    for (auto left = reach(); left > 0 && run.end < groups_; --left, ++run.end) {
      if (nodes_[run.end] != run.node) break;
    }
    return run;
  }

  std::size_t neighbour_of(const group_run& run) {
    const auto before = run.begin > 0 ? nodes_[run.begin - 1] : run.node;
    const auto after = run.end < groups_ ? nodes_[run.end] : run.node;
    if (before == run.node) return after == run.node ? any_host() : after;
    return after == run.node || one_in(2) ? before : after;
  }

  void give(const group_run& run, std::size_t node) {
    if (node == run.node) return;
    for (auto group = run.begin; group < run.end; ++group) moves_.push_back({group, node});
  }

  void trade(const group_run& a, const group_run& b) {
    give(a, b.node);
    give(b, a.node);
  }

  /// The node of `b` takes `a`, and makes room by giving `b` to a third.
  void pass_on(const group_run& a, const group_run& b) {
    give(a, b.node);
    give(b, one_in(2) ? neighbour_of(b) : any_host());
  }

  void swap_nodes(std::size_t a, std::size_t b) {
    for (std::size_t group = 0; group < groups_ && a != b; ++group) {
      if (nodes_[group] == a) moves_.push_back({group, b});
      if (nodes_[group] == b) moves_.push_back({group, a});
    }
  }

  const std::vector<std::size_t>& hosts_;
  const std::vector<std::size_t>& nodes_;
  std::size_t groups_;
  std::mt19937_64 engine_;
  std::vector<group_move> moves_;
};

}  // namespace

placement local_search(const stage_index& index, const placement& start,
                       const local_search_goal& goal) {
  const layer_groups groups(index, goal.period);
  overload state(index, groups, start, goal.period);
  move_source source(index, state.group_nodes(), groups.size(), goal.seed);
  placement best;
  double best_period = goal.period;
  std::vector<std::size_t> culprits;
  for (std::uint64_t move = 0; move < goal.moves; ++move) {
    if (move % moves_per_weighing == 0) {
      if (now() > goal.deadline) break;
      state.reweigh(goal.seed % 2 == 0 ? fast_growth : slow_growth);
      culprits = state.culprits();
    }
    const auto moves = source.draw(culprits);
    state.try_moves(moves, source.allowance());
    if (!state.within_limits()) continue;
    // The running sums drift, so the cost model has the last word.
    auto nodes = state.layer_nodes();
    const double period = valid_period(index, nodes);
    if (period > best_period) continue;
    best = std::move(nodes);
    best_period = period;
    const double least = goal.least_period * target_margin;
    if (period <= least) break;
    state.set_period(std::max(least, period * target_step));
  }
  return best;
}

}  // namespace covey
