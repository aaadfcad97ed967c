#include "core/partition/fewest_splits.hpp"

#include <utility>

#include "core/partition/host_bound.hpp"
#include "core/partition/local_search.hpp"

namespace covey {
namespace {

/// Empty if the two stages fit on neither's node.
placement merged(const stage_index& index, placement nodes, const placed_stage& first,
                 const placed_stage& second, double period) {
  for (const auto node : {first.node, second.node}) {
    for (auto layer = first.first; layer <= second.last; ++layer) nodes[layer] = node;
    if (valid_period(index, nodes) <= period) return nodes;
  }
  return {};
}

/// A placement that meets the goal, or an empty one. The cheapest methods go first.
search_outcome any_within(const stage_index& index, const placement& start, search_goal goal,
                          std::uint64_t moves) {
  const auto visits = std::exchange(goal.visits, 0);
  auto outcome = search_placements(index, goal);
  if (outcome.settled || now() > goal.deadline) return outcome;
  if (moves > 0 && goal.period > 0) {
    auto problem = index.problem;
    problem.max_splits = goal.splits;
    const stage_index fewer(problem);
    if (host_bound(fewer, goal.deadline).rules_out(goal.period)) return outcome;
    outcome.nodes = local_search(fewer, start, {goal.period, goal.period, moves, 0, goal.deadline});
    if (!outcome.nodes.empty()) return outcome;
  }
  goal.visits = visits;
  goal.quick_visits = 0;
  auto exact = search_placements(index, goal);
  exact.visited += outcome.visited;
  return exact;
}

}  // namespace

search_outcome fewest_splits(const stage_index& index, placement nodes, double period,
                             std::uint64_t moves, instant deadline) {
  search_outcome best;
  while (!nodes.empty()) {
    best.nodes = merge_stages(index, std::move(nodes), period, deadline);
    const auto stages = placed_stages(best.nodes).size();
    if (stages == 1) break;
    auto fewer = any_within(
        index, best.nodes,
        {.period = period, .splits = stages - 2, .any = true, .deadline = deadline}, moves);
    best.visited += fewer.visited;
    nodes = std::move(fewer.nodes);
  }
  return best;
}

placement merge_stages(const stage_index& index, placement nodes, double period, instant deadline) {
  auto stages = placed_stages(nodes);
  for (std::size_t at = 1; at < stages.size() && now() < deadline;) {
    auto fewer = merged(index, nodes, stages[at - 1], stages[at], period);
    if (fewer.empty()) {
      ++at;
    } else {
      nodes = std::move(fewer);
      stages = placed_stages(nodes);
    }
  }
  return nodes;
}

}  // namespace covey
