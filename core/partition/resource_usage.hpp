#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/partition/partition.hpp"

namespace covey {

/// The cost model: the seconds for which one item uses each resource. Additions can be undone,
/// latest first. The problem must outlive it.
class resource_usage {
public:
  explicit resource_usage(const partition_problem& problem);

  /// Starts with all the compute and the transfers of a placement.
  resource_usage(const partition_problem& problem, const placement& nodes);

  void compute(std::size_t node, double time) { add(node, time); }

  /// Does nothing if `to` has the tensor already. The period becomes infinite if there is no route.
  void deliver(std::size_t tensor, std::size_t from, std::size_t to);

  double period() const { return period_; }
  double node_seconds(std::size_t node) const { return loads_[node]; }
  std::span<const double> loads() const { return std::span(loads_).first(first_flag_); }
  resource bottleneck() const;

  std::size_t mark() const { return history_.size(); }

  void undo(std::size_t mark) {
    for (; history_.size() > mark; history_.pop_back()) {
      loads_[history_.back().index] = history_.back().load;
      period_ = history_.back().period;
    }
  }

private:
  struct entry {
    std::size_t index;
    double load;
    double period;
  };

  void add(std::size_t index, double time) {
    history_.push_back({index, loads_[index], period_});
    period_ = std::max(period_, loads_[index] += time);
  }

  void hop(std::size_t from, std::size_t to, double bytes);

  const partition_problem& problem_;
  std::size_t nodes_;
  std::size_t first_flag_;
  /// The loads of processors, egresses, ingresses and links. Then a flag for each tensor and node,
  /// which is negative once the tensor is delivered there, so that one history undoes both.
  std::vector<double> loads_;
  std::vector<entry> history_;
  double period_ = 0;
};

}  // namespace covey
