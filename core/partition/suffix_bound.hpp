#pragma once

#include <array>
#include <vector>

#include "core/partition/stage_index.hpp"
#include "core/units.hpp"

namespace covey {

/// Work on each of some teams of nodes: a fast node alone, the fastest two, three and so on, all.
using team_work = std::array<double, 16>;

/// The least that the layers from some point on will take, however they are placed.
struct suffix_need {
  double first_stage_seconds = no_limit;  ///< Infinite if they cannot be placed at all.
  team_work work{};
};

/// The bound on the cuts still to come, for placements within a period. It is dynamic programming
/// over position, node and splits left, on a relaxed problem: each stage must fit its node, and
/// what it hands to the next must fit their link, but stages do not add up. The sums come back in
/// through the teams, whose least work the search compares with the room that they have left.
class suffix_bound {
public:
  /// At the deadline it stops, and knows nothing about the larger numbers of splits.
  suffix_bound(const stage_index& index, double period, std::size_t splits, instant deadline);

  /// Where layer `begin` is on `node`, and at most `splits` follow. Null if nothing is known.
  const suffix_need* need(std::size_t splits, std::size_t begin, std::size_t node) const {
    const auto at = begin * nodes_ + node;
    return splits < levels_.size() && at < levels_[splits].size() ? &levels_[splits][at] : nullptr;
  }

  /// What a second on the node counts for each team.
  const team_work& weight(std::size_t node) const { return weights_[node]; }

  /// The first layer after a stage that must be on the same node, since the tensors that join them
  /// are too large for any of its links. The number of layers if there is none.
  std::size_t return_layer(std::size_t node, std::size_t begin, std::size_t end) const {
    for (const auto& tie : ties_[node][end]) {
      if (tie.before >= begin) return tie.after;
    }
    return index_.layers;
  }

private:
  struct layer_tie {
    std::size_t before;
    std::size_t after;
  };

  struct crossing_tensor {
    std::size_t maker;
    std::size_t reader;
    double bytes;
  };

  /// Only the largest tensors across a cut are counted. A stage's kind, at one of its ends, is how
  /// many of them it makes or reads.
  static constexpr std::size_t tracked = 4;
  using by_kind = std::array<suffix_need, tracked + 1>;

  void choose_teams();
  void find_crossings();
  void find_ties(std::size_t node);
  void find_stage_ends(std::size_t node);
  bool too_large(double bytes, double rate) const;
  by_kind after_cut(std::size_t node, std::size_t cut, const std::vector<by_kind>& next) const;
  void add_stages(std::size_t node, std::size_t end, const by_kind& rest,
                  std::vector<by_kind>& level) const;

  const stage_index& index_;
  double period_;
  std::size_t nodes_;
  std::vector<team_work> weights_;
  std::vector<std::vector<crossing_tensor>> crossings_;    ///< By cut, in order of reader.
  std::vector<std::vector<std::vector<layer_tie>>> ties_;  ///< By node and cut, soonest first.
  std::vector<std::vector<std::size_t>> stage_ends_;       ///< By node and first layer.
  std::vector<std::vector<suffix_need>> levels_;           ///< By splits left.
};

}  // namespace covey
