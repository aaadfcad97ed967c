#pragma once

#include <array>
#include <vector>

#include "core/partition/stage_index.hpp"
#include "core/units.hpp"

namespace covey {

/// The work on each of 16 subsets of the nodes: each of the fastest nodes alone; the fastest two,
/// three and so on; and all nodes.
using subset_work = std::array<double, 16>;

/// Lower bounds on what the layers from some point on will take, however they are placed.
struct suffix_need {
  double first_stage_seconds = no_limit;  ///< Infinite if they cannot be placed at all.
  subset_work work{};
};

/// Bounds the layers not yet placed, for placements within a period. It is dynamic programming over
/// position, node and splits left, on a relaxed problem: each stage must fit its node, and its
/// output must fit the link to the next, but the loads of different stages are not added up. To
/// make up for that, it records the least work on each subset of nodes, which the search compares
/// with the room left in that subset.
class suffix_bound {
public:
  /// At the deadline it stops, and has no bounds for the larger numbers of splits.
  suffix_bound(const stage_index& index, double period, std::size_t splits, instant deadline);

  /// The bounds if layer `begin` is on `node` and at most `splits` follow. Null if there are none.
  const suffix_need* need(std::size_t splits, std::size_t begin, std::size_t node) const {
    const auto at = begin * nodes_ + node;
    return splits < levels_.size() && at < levels_[splits].size() ? &levels_[splits][at] : nullptr;
  }

  /// The work that one second on the node adds to each subset.
  const subset_work& weight(std::size_t node) const { return weights_[node]; }

  /// The first layer after a stage that must be on the same node, since the tensors that join them
  /// are too large for any of its links. The number of layers if there is none.
  std::size_t return_layer(std::size_t node, std::size_t begin, std::size_t end) const {
    for (const auto& pair : colocations_[node][end]) {
      if (pair.before >= begin) return pair.after;
    }
    return index_.layers;
  }

private:
  /// Two layers that must be on the same node.
  struct colocation {
    std::size_t before;
    std::size_t after;
  };

  struct crossing_tensor {
    std::size_t producer;
    std::size_t consumer;
    double bytes;
  };

  /// Only the largest tensors across a cut are counted. A stage's kind, at one of its ends, is how
  /// many of them it makes or reads.
  static constexpr std::size_t tracked = 4;
  using by_kind = std::array<suffix_need, tracked + 1>;

  void choose_subsets();
  void find_crossings();
  void find_colocations(std::size_t node);
  void find_stage_ends(std::size_t node);
  bool too_large(double bytes, double rate) const;
  by_kind after_cut(std::size_t node, std::size_t cut, const std::vector<by_kind>& next) const;
  void add_stages(std::size_t node, std::size_t end, const by_kind& rest,
                  std::vector<by_kind>& level) const;

  const stage_index& index_;
  double period_;
  std::size_t nodes_;
  std::vector<subset_work> weights_;
  std::vector<std::vector<crossing_tensor>> crossings_;  ///< By cut, in order of reader.
  std::vector<std::vector<std::vector<colocation>>>
      colocations_;                                   ///< By node and cut, soonest first.
  std::vector<std::vector<std::size_t>> stage_ends_;  ///< By node and first layer.
  std::vector<std::vector<suffix_need>> levels_;      ///< By splits left.
};

}  // namespace covey
