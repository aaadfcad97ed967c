#include "core/partition/search.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "core/partition/resource_usage.hpp"
#include "core/partition/suffix_bound.hpp"

namespace covey {
namespace {

/// Limited because each lookahead holds its own resource usage and memo table.
constexpr std::size_t most_lookaheads = 16;

/// The work that the other nodes with the most room can take in the splits after a stage.
struct room_elsewhere {
  double in_all_splits = 0;
  double in_all_but_one = 0;
};

/// What lookaheads have found for the rest of the model, from one layer on one node.
struct lookahead_memo {
  double too_little = -1;    ///< The most time left on that node that has failed.
  double enough = no_limit;  ///< The least that has succeeded.
};

/// What a search shares with those that it starts.
struct search_state {
  const stage_index& index;
  const search_goal& goal;
  double period;
  std::optional<suffix_bound> bound;
  std::uint64_t visits_left = 0;
  bool stopped = false;
  search_outcome outcome;

  bool take_visit() {
    if (visits_left == 0 || (bound && outcome.visited % 256 == 0 && now() > goal.deadline)) {
      stopped = true;
      return false;
    }
    --visits_left;
    ++outcome.visited;
    return true;
  }
};

/// Many prefixes lead to the same dead end, which the suffix bound misses where the bytes of
/// several stages add up. So the search runs a lookahead: a nested search for any placement of the
/// rest of the model, which ignores the prefix except for the load of one node. Its answers are
/// memoised.
class stage_search {
public:
  /// `lookaheads` is indexed by splits left, and each uses only those before it.
  stage_search(search_state& state, std::size_t splits, std::deque<stage_search>& lookaheads)
      : state_(state),
        index_(state.index),
        problem_(index_.problem),
        splits_(splits),
        lookaheads_(lookaheads),
        usage_(problem_),
        free_memory_(index_.memory_limit),
        stage_counts_(problem_.nodes.size()),
        frames_(splits + 1) {}

  /// Returns whether it ran to its end.
  bool explore(std::uint64_t visits) {
    for (std::size_t id = 0; id < problem_.tensors.size(); ++id) {
      const auto& tensor = problem_.tensors[id];
      if (!tensor.from && tensor.is_result && problem_.source && problem_.sink) {
        usage_.deliver(id, *problem_.source, *problem_.sink);
      }
    }
    state_.visits_left = visits;
    state_.stopped = false;
    branch(0, splits_);
    return state_.outcome.settled = done_ || !state_.stopped;
  }

private:
  struct stage {
    std::size_t node;
    std::size_t end;
    std::size_t return_layer;
  };

  struct node_room {
    double work;
    std::size_t node;
  };

  /// Scratch space for one depth of the search.
  struct frame {
    std::vector<node_room> rooms;
    std::vector<std::size_t> open;
    std::vector<std::size_t> marks;
  };

  /// In a lookahead: whether the layers from `begin` may fit, with the first on `node`, which has
  /// `time` left.
  bool may_finish(std::size_t node, std::size_t begin, double time) {
    memos_.resize(index_.layers * problem_.nodes.size());
    auto& known = memos_[begin * problem_.nodes.size() + node];
    if (time <= known.too_little) return false;
    if (time >= known.enough) return true;
    first_layer_ = begin;
    first_node_ = node;
    done_ = false;
    usage_.compute(node, state_.period - slack() - time);
    branch(begin, splits_);
    usage_.undo(0);
    if (done_) known.enough = time - spare_time_;
    if (!halted()) known.too_little = time;
    return done_;
  }

  double slack() const { return state_.period * period_tolerance / 100; }
  bool halted() const { return done_ || state_.stopped; }
  bool is_lookahead() const { return first_layer_ > 0; }
  double time_left(std::size_t node) const { return state_.period - usage_.node_seconds(node); }

  /// Tries each node for a stage from `begin`, after which `splits` more may come.
  void branch(std::size_t begin, std::size_t splits) {
    if (usage_.period() > state_.period || !memory_suffices(begin, splits + 1)) return;
    auto& rooms = frames_[splits].rooms;
    rooms.resize(index_.hosts.size());
    for (std::size_t count = 0; count < rooms.size(); ++count) {
      const auto node = index_.hosts[count];
      const node_room room{time_left(node) * index_.speed[node], node};
      auto at = count;
      for (; at > 0 && rooms[at - 1].work < room.work; --at) rooms[at] = rooms[at - 1];
      rooms[at] = room;
    }
    const auto most_room_except = [&](std::size_t rank, std::size_t count) {
      double sum = 0;
      for (std::size_t other = 0; other < rooms.size() && count > 0; ++other) {
        if (other == rank) continue;
        sum += rooms[other].work;
        --count;
      }
      return sum;
    };
    const auto& open = frames_[splits].open;
    bool filtered = false;
    for (std::size_t rank = 0; rank < rooms.size() && !halted(); ++rank) {
      const auto node = rooms[rank].node;
      if (!may_follow(node)) continue;
      const double elsewhere = most_room_except(rank, splits);
      if (rooms[rank].work + elsewhere < index_.work_after[begin]) return;
      if (state_.bound) {
        if (!std::exchange(filtered, true)) filter_nodes(*state_.bound, begin, splits);
        if (std::ranges::find(open, node) == open.end()) continue;
      }
      extend(node, begin, splits, {elsewhere, splits < 2 ? 0 : most_room_except(rank, splits - 1)});
      if (usage_.period() > state_.period) return;
    }
  }

  bool may_follow(std::size_t node) const {
    if (stages_.empty() && is_lookahead()) return node == first_node_;
    if (!stages_.empty() && stages_.back().node == node) return false;
    // Of two identical unused nodes, trying one is enough.
    const auto identical = index_.identical[node];
    return !identical || stage_counts_[*identical] > 0 || stage_counts_[node] > 0;
  }

  bool memory_suffices(std::size_t begin, std::size_t stages) {
    if (!index_.memory_binds) return true;
    largest_.clear();
    for (const auto node : index_.hosts) largest_.push_back(free_memory_[node]);
    if (stages < largest_.size()) {
      std::ranges::sort(largest_, std::greater{});
      largest_.resize(stages);
    }
    return std::reduce(largest_.begin(), largest_.end()) >= index_.memory(begin, index_.layers);
  }

  subset_work subset_room(const suffix_bound& bound) const {
    subset_work room{};
    for (const auto node : index_.hosts) {
      const double time = time_left(node) + slack();
      const auto& weight = bound.weight(node);
      for (std::size_t subset = 0; subset < room.size(); ++subset)
        room[subset] += weight[subset] * time;
    }
    return room;
  }

  /// Lists in `open` the nodes on which the suffix bound lets the next stage begin.
  void filter_nodes(const suffix_bound& bound, std::size_t begin, std::size_t splits) {
    std::optional<subset_work> room;
    const auto fits = [&](std::size_t left, std::size_t layer, std::size_t node) {
      const auto* need = bound.need(left, layer, node);
      if (need == nullptr) return true;
      if (need->first_stage_seconds > time_left(node) + slack()) return false;
      if (!room) room = subset_room(bound);
      return std::ranges::equal(need->work, *room, std::less_equal{});
    };
    auto& open = frames_[splits].open;
    open.clear();
    for (const auto node : index_.hosts) {
      if (may_follow(node) && fits(splits, begin, node)) open.push_back(node);
    }
    if (open.empty()) return;
    // Some later layer needs a node: either the next stage's, or one that costs a further split.
    const auto require = [&](std::size_t layer, const auto& suits) {
      const auto later = [&](std::size_t node) {
        return fits(splits - 1, layer, node) && suits(node);
      };
      if (open.empty() || (splits > 0 && layer > begin && std::ranges::any_of(index_.hosts, later)))
        return;
      std::erase_if(open,
                    [&](std::size_t node) { return !fits(splits, layer, node) || !suits(node); });
    };
    for (const auto& earlier : stages_) {
      if (earlier.return_layer < begin || earlier.return_layer == index_.layers) continue;
      require(earlier.return_layer, [&](std::size_t node) { return node == earlier.node; });
    }
    const auto& needs = index_.needs[begin];
    for (auto first = needs.begin(); first != needs.end() && !open.empty();) {
      const auto last = std::ranges::upper_bound(needs, first->layer, {}, &tensor_need::layer);
      require(first->layer, [&](std::size_t node) { return can_gather({first, last}, node); });
      first = last;
    }
  }

  bool can_gather(std::span<const tensor_need> needs, std::size_t node) {
    const auto mark = usage_.mark();
    for (const auto& need : needs) move(need, node);
    const bool fits = usage_.period() <= state_.period;
    usage_.undo(mark);
    return fits;
  }

  /// A stage that returns to a node ends at the next narrow cut if the lookahead finds no placement
  /// from there. At most one tensor crosses such a cut, so the lookahead's problem is hardly larger
  /// than the real one.
  std::size_t end_after_lookahead(std::size_t node, std::size_t begin, std::size_t end,
                                  std::size_t splits) {
    const auto narrow_cut = index_.next_narrow_cut[begin];
    if (stage_counts_[node] == 0 || narrow_cut >= end || splits == 0 ||
        splits >= lookaheads_.size())
      return end;
    const double time = time_left(node) - index_.time(node, begin, narrow_cut);
    return lookaheads_[splits].may_finish(node, narrow_cut, time) ? end : narrow_cut;
  }

  /// Tries each end for the stage, the latest first.
  void extend(std::size_t node, std::size_t begin, std::size_t splits, room_elsewhere room) {
    if (!state_.take_visit()) return;
    const bool may_return =
        splits >= 2 &&
        time_left(node) * index_.speed[node] + room.in_all_but_one >= index_.work_after[begin];
    const auto too_short = [&](std::size_t end) {
      if (end == begin || (splits == 0 && end < index_.layers)) return true;
      return !may_return && index_.work_after[end] > room.in_all_splits;
    };
    auto end = index_.longest_stage(node, begin, time_left(node), free_memory_[node]);
    if (too_short(end)) return;
    end = end_after_lookahead(node, begin, end, splits);

    const auto start = usage_.mark();
    const auto& needs = index_.needs[begin];
    auto& marks = frames_[splits].marks;
    marks.clear();
    for (const auto& need : needs) {
      if (need.layer >= end) break;
      marks.push_back(usage_.mark());
      move(need, node);
      if (usage_.period() > state_.period) end = need.layer;
    }

    const double memory = free_memory_[node];
    ++stage_counts_[node];
    for (; !too_short(end) && !halted(); --end) {
      for (; !marks.empty() && needs[marks.size() - 1].layer >= end; marks.pop_back()) {
        usage_.undo(marks.back());
      }
      const auto back = state_.bound ? state_.bound->return_layer(node, begin, end) : index_.layers;
      if (back == end && end < index_.layers) continue;
      const auto mark = usage_.mark();
      usage_.compute(node, index_.time(node, begin, end));
      free_memory_[node] = memory - index_.memory(begin, end);
      stages_.push_back({node, end, back});
      end == index_.layers ? record() : branch(end, splits - 1);
      stages_.pop_back();
      usage_.undo(mark);
    }
    --stage_counts_[node];
    free_memory_[node] = memory;
    usage_.undo(start);
  }

  void move(const tensor_need& need, std::size_t node) {
    const auto producer = problem_.tensors[need.tensor].from;
    if (need.to_sink) {
      usage_.deliver(need.tensor, node, problem_.sink.value_or(node));
    } else if (producer.value_or(0) < first_layer_) {
      return;
    } else if (producer) {
      const auto owner = std::ranges::upper_bound(stages_, *producer, {}, &stage::end);
      usage_.deliver(need.tensor, owner->node, node);
    } else {
      usage_.deliver(need.tensor, problem_.source.value_or(node), node);
    }
  }

  void record() {
    if (usage_.period() > state_.period) return;
    if (is_lookahead()) {
      spare_time_ = time_left(first_node_);
      done_ = true;
      return;
    }
    auto& best = state_.outcome;
    best.nodes.clear();
    for (const auto& each : stages_) best.nodes.resize(each.end, each.node);
    best.period = usage_.period();
    state_.period = best.period * (1 - period_tolerance);
    if (state_.bound)
      state_.visits_left = std::min(state_.visits_left, state_.goal.visits_after_find);
    done_ = state_.goal.any || best.period == 0;
  }

  search_state& state_;
  const stage_index& index_;
  const partition_problem& problem_;
  std::size_t splits_;
  std::deque<stage_search>& lookaheads_;
  resource_usage usage_;
  std::vector<double> free_memory_;
  std::vector<std::size_t> stage_counts_;
  std::vector<stage> stages_;
  std::vector<frame> frames_;  ///< By splits left.
  std::vector<double> largest_;
  bool done_ = false;

  // Only a lookahead uses these.
  std::size_t first_layer_ = 0;
  std::size_t first_node_ = 0;
  double spare_time_ = 0;
  std::vector<lookahead_memo> memos_;  ///< By layer and node.
};

}  // namespace

search_outcome search_placements(const stage_index& index, const search_goal& goal) {
  const auto splits = std::min({goal.splits, index.problem.max_splits, index.layers - 1});
  search_state state{index, goal, std::min(goal.period, index.longest_period)};
  std::deque<stage_search> lookaheads;
  stage_search search(state, splits, lookaheads);
  if (!search.explore(goal.quick_visits) && goal.visits > 0 && now() < goal.deadline) {
    state.bound.emplace(index, state.period, splits, goal.deadline);
    while (lookaheads.size() < std::min(splits, most_lookaheads)) {
      lookaheads.emplace_back(state, lookaheads.size(), lookaheads);
    }
    search.explore(goal.visits);
  }
  return state.outcome;
}

}  // namespace covey
