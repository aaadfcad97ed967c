#include "core/partition/conflict_search.hpp"

#include <algorithm>
#include <optional>

#include "core/partition/partial_placement.hpp"

namespace covey {
namespace {

/// Looking at every group in every visit would take most of the time. The search looks at this many
/// of the heaviest, and at the neighbours of those that it has placed.
constexpr std::size_t heavy_groups = 6;

/// It doubles with each restart, so a long proof still fits.
constexpr std::uint64_t visits_before_restart = 200;

/// Forward checking with conflict-directed backjumping. It branches on the group with the fewest
/// nodes left for each failure that it has had, and restarts to put such groups first.
class conflict_search {
public:
  conflict_search(const stage_index& index, double period, instant deadline)
      : index_(index),
        groups_(index, period),
        state_(index, groups_, period * period_slack),
        deadline_(deadline),
        by_work_(groups_.heaviest_first()),
        failures_(groups_.size(), 1) {}

  conflict_outcome run(std::uint64_t visits) {
    for (auto turn = visits_before_restart; visits > 0 && !too_deep_; turn *= 2) {
      visits_left_ = std::min(turn, visits);
      visits -= visits_left_;
      if (refute(0)) return {.ruled_out = true};
      if (!relaxed_.empty() || now() > deadline_) break;
    }
    return {.relaxed = relaxed_};
  }

private:
  bool has_placed_neighbour(std::size_t group, std::size_t node = unplaced) const {
    return std::ranges::any_of(state_.edges(group), [&](const group_edge& edge) {
      const auto at = state_.node_of(edge.other);
      return at != unplaced && (node == unplaced || at == node);
    });
  }

  std::size_t most_constrained() {
    auto chosen = unplaced;
    double least = no_limit;
    for (std::size_t rank = 0; rank < by_work_.size() && least > 0; ++rank) {
      const auto group = by_work_[rank];
      if (state_.node_of(group) != unplaced) continue;
      if (rank >= heavy_groups && chosen != unplaced && !has_placed_neighbour(group)) continue;
      double options = 0;
      depth_set ignored;
      for (const auto node : index_.hosts) {
        options += state_.fits(group, node, ignored) ? 1 : 0;
        if (options >= least * failures_[group]) break;
      }
      if (options >= least * failures_[group]) continue;
      least = options / failures_[group];
      chosen = group;
    }
    return chosen;
  }

  /// A neighbour's node comes first, which keeps the splits few.
  std::vector<std::size_t> nodes_to_try(std::size_t group) const {
    auto nodes = index_.hosts;
    std::erase_if(nodes, [&](std::size_t node) {
      const auto twin = index_.identical[node];
      return twin && !state_.in_use(*twin) && !state_.in_use(node);
    });
    std::ranges::stable_partition(
        nodes, [&](std::size_t node) { return has_placed_neighbour(group, node); });
    return nodes;
  }

  bool take_visit() {
    if (visits_left_ == 0 || (visits_left_ % 64 == 0 && now() > deadline_)) return false;
    --visits_left_;
    return true;
  }

  /// The placed groups that leave no way to place the rest. Unset if there is a way, or it gave up.
  std::optional<depth_set> refute(std::size_t depth) {
    const auto group = most_constrained();
    if (group == unplaced) {
      for (const auto each : groups_.of_layer) relaxed_.push_back(state_.node_of(each));
      return std::nullopt;
    }
    too_deep_ = depth == depth_set().size();
    if (too_deep_) return std::nullopt;
    depth_set blame;
    for (const auto node : nodes_to_try(group)) {
      if (!state_.fits(group, node, blame)) continue;
      if (!take_visit()) return std::nullopt;
      state_.place(group, node, depth);
      auto conflict = refute(depth + 1);
      state_.remove(group);
      if (!conflict || !conflict->test(depth)) return conflict;
      blame |= conflict->reset(depth);
    }
    ++failures_[group];
    return blame;
  }

  const stage_index& index_;
  layer_groups groups_;
  partial_placement state_;
  instant deadline_;
  std::vector<std::size_t> by_work_;
  std::vector<double> failures_;
  std::uint64_t visits_left_ = 0;
  bool too_deep_ = false;
  placement relaxed_;
};

}  // namespace

conflict_outcome search_conflicts(const stage_index& index, double period, std::uint64_t visits,
                                  instant deadline) {
  return conflict_search(index, period, deadline).run(visits);
}

}  // namespace covey
