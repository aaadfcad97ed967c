#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/partition/layer_groups.hpp"

namespace covey {

struct group_move {
  std::size_t group;
  std::size_t node;
};

/// A placement of groups that may break the limits, and a penalty for how far it does: the weighted
/// sum of the excess over the target period, the memory limits and `max_splits`. A change costs
/// time only for the groups that it moves. The index and the groups must outlive it.
class overload {
public:
  /// Each group starts on the node that `start` gives its first layer.
  overload(const stage_index& index, const layer_groups& groups, const placement& start,
           double period);

  void set_period(double period);

  /// Makes the moves, each of another group, unless they add more than `allowed` to the penalty.
  bool try_moves(std::span<const group_move> moves, double allowed);

  /// Weighs each exceeded limit more, and the others less, which leads out of a local minimum.
  void reweigh(double growth);

  bool within_limits() const { return exceeded_ == 0; }

  /// The groups that add to an exceeded limit.
  std::vector<std::size_t> culprits() const;

  const std::vector<std::size_t>& group_nodes() const { return nodes_; }
  placement layer_nodes() const;

private:
  struct account {
    double load = 0;
    double limit = 0;
    double scale = 1;  ///< The penalty for a unit of excess, before weighing.
    double weight = 1;
    double pending = 0;       ///< What the moves on trial add.
    std::uint64_t trial = 0;  ///< The last one that touched it.

    bool exceeded() const { return load > limit; }
    double penalty(double at) const;
  };

  /// A tensor between groups. The source and the sink count as groups that never move.
  struct flow {
    std::size_t from;
    std::vector<std::size_t> to;
    double bytes;
    std::uint64_t trial = 0;  ///< The last one that counted it.
  };

  struct charge {
    std::size_t account;
    double seconds_per_byte;
  };

  void index_groups();
  void index_flows();
  std::vector<charge> route_charges(std::size_t from, std::size_t to) const;
  template <class Visit>
  void each_charge(const flow& tensor, const std::vector<std::size_t>& nodes,
                   const Visit& visit) const;
  void add(std::size_t id, double amount);
  void add_group(std::size_t group, std::size_t node, double sign);
  void add_move(const group_move& move);
  void settle(bool keep);

  const stage_index& index_;
  const layer_groups& groups_;
  std::size_t node_count_;
  std::size_t first_memory_;
  std::size_t splits_;
  double longest_charge_;
  /// Processors, egresses, ingresses and links, as in `resource_usage`. Then memories, and splits.
  std::vector<account> accounts_;
  std::vector<std::size_t> touched_;
  std::size_t exceeded_ = 0;
  std::uint64_t trial_ = 1;

  std::vector<std::size_t> nodes_;
  std::vector<std::size_t> trial_nodes_;
  std::vector<double> times_;  ///< By group and node.
  std::vector<double> memory_;
  std::vector<std::vector<std::size_t>> neighbours_;  ///< Once for each pair of adjacent layers.
  std::vector<flow> flows_;
  std::vector<std::vector<std::size_t>> flows_of_;
  std::vector<std::vector<charge>> routes_;  ///< By sender and receiver.
};

}  // namespace covey
