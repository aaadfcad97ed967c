#pragma once

#include <bitset>
#include <limits>
#include <vector>

#include "core/partition/layer_groups.hpp"

namespace covey {

/// Some of the groups placed so far, by their depth in the search. Proofs are shallow, so a search
/// can give up at a greater depth than this holds.
using depth_set = std::bitset<256>;

inline constexpr std::size_t unplaced = std::numeric_limits<std::size_t>::max();

/// A tensor between a group and another.
struct group_edge {
  std::size_t other = 0;
  std::size_t tensor = 0;
  bool outgoing = false;
};

/// The loads on processors and routes from the groups placed so far, and which groups cause each.
/// Groups are removed latest first. The index must outlive it.
class partial_placement {
public:
  partial_placement(const stage_index& index, const layer_groups& groups, double period);

  std::size_t node_of(std::size_t group) const { return nodes_[group]; }
  bool in_use(std::size_t node) const { return budgets_[node].users.any(); }
  const std::vector<group_edge>& edges(std::size_t group) const { return edges_[group]; }

  /// Whether the group can go on the node. If not, it adds the groups in the way to `blame`.
  bool fits(std::size_t group, std::size_t node, depth_set& blame);

  /// The group must fit.
  void place(std::size_t group, std::size_t node, std::size_t depth);
  void remove(std::size_t group);

private:
  /// Seconds on a processor, or bytes on a route.
  struct budget {
    double left = 0;
    depth_set users;
  };

  struct change {
    std::size_t id = 0;
    budget before;
    std::optional<std::size_t> delivery;
  };

  void add_edges(const layer_groups& groups, std::size_t id);
  void spend(std::size_t id, double amount, const depth_set& users,
             std::optional<std::size_t> delivery);
  const budget* send_tensors(std::size_t group, std::size_t node, const depth_set& self);
  void undo(std::size_t mark);

  const partition_problem& problem_;
  std::size_t count_;
  std::vector<double> times_;  ///< By group and node.
  std::vector<std::vector<group_edge>> edges_;
  std::vector<std::size_t> nodes_;
  std::vector<depth_set> depths_;
  std::vector<std::size_t> marks_;  ///< By group: the size of the history before it was placed.
  std::vector<budget> budgets_;     ///< Processors, then routes.
  std::vector<bool> delivered_;     ///< By tensor and node.
  std::vector<change> history_;
};

}  // namespace covey
