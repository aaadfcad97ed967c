#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/partition/partition.hpp"

namespace covey {

/// The cost model: the seconds that one item takes of each resource. Entries can be taken back,
/// latest first. The problem must outlive it.
class ledger {
public:
  explicit ledger(const partition_problem& problem);

  /// With all the compute and the deliveries of a placement.
  ledger(const partition_problem& problem, const placement& nodes);

  void compute(std::size_t node, double time) { add(node, time); }

  /// Does nothing if `to` has the tensor already. The period is infinite if there is no way.
  void deliver(std::size_t tensor, std::size_t from, std::size_t to);

  double period() const { return period_; }
  double node_seconds(std::size_t node) const { return loads_[node]; }
  std::span<const double> loads() const { return std::span(loads_).first(first_receipt_); }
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
  std::size_t first_receipt_;
  /// Processors, egresses, ingresses and links. Then a receipt for each tensor and node, which is
  /// negative once delivered, so that one history undoes both.
  std::vector<double> loads_;
  std::vector<entry> history_;
  double period_ = 0;
};

}  // namespace covey
