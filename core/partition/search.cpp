#include "core/partition/search.hpp"

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

#include "core/partition/ledger.hpp"
#include "core/partition/suffix_bound.hpp"

namespace covey {
namespace {

/// Each holds a ledger and a table of its own.
constexpr std::size_t most_scouts = 16;

/// The work that the roomiest nodes other than a stage's own can take in the splits after it.
struct room_elsewhere {
  double in_all_splits = 0;
  double in_all_but_one = 0;
};

/// What searches of the rest of the model have shown, from one layer on one node.
struct lesson {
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

/// Many beginnings lead to the same dead end, which the suffix bound misses where the bytes of
/// several stages meet. So a search asks a scout whether the rest of the model can be placed at all
/// if everything before it is forgotten but the load of one node, and remembers the answer.
class stage_search {
public:
  /// The scouts are by splits left, and each asks only those before it.
  stage_search(search_state& state, std::size_t splits, std::deque<stage_search>& scouts)
      : state_(state),
        index_(state.index),
        problem_(index_.problem),
        splits_(splits),
        scouts_(scouts),
        books_(problem_),
        free_memory_(index_.memory_limit),
        stage_counts_(problem_.nodes.size()),
        frames_(splits + 1) {}

  /// Returns whether it ran to its end.
  bool explore(std::uint64_t visits) {
    for (std::size_t id = 0; id < problem_.tensors.size(); ++id) {
      const auto& tensor = problem_.tensors[id];
      if (!tensor.from && tensor.is_result && problem_.source && problem_.sink) {
        books_.deliver(id, *problem_.source, *problem_.sink);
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

  /// As a scout: whether the layers from `begin` may fit, the first on `node`, which has `time`
  /// left.
  bool may_finish(std::size_t node, std::size_t begin, double time) {
    lessons_.resize(index_.layers * problem_.nodes.size());
    auto& known = lessons_[begin * problem_.nodes.size() + node];
    if (time <= known.too_little) return false;
    if (time >= known.enough) return true;
    first_layer_ = begin;
    first_node_ = node;
    done_ = false;
    books_.compute(node, state_.period - slack() - time);
    branch(begin, splits_);
    books_.undo(0);
    if (done_) known.enough = time - spare_time_;
    if (!halted()) known.too_little = time;
    return done_;
  }

  double slack() const { return state_.period * period_tolerance / 100; }
  bool halted() const { return done_ || state_.stopped; }
  bool scouting() const { return first_layer_ > 0; }
  double time_left(std::size_t node) const { return state_.period - books_.node_seconds(node); }

  /// Tries each node for a stage from `begin`, after which `splits` more may come.
  void branch(std::size_t begin, std::size_t splits) {
    if (books_.period() > state_.period || !memory_suffices(begin, splits + 1)) return;
    auto& rooms = frames_[splits].rooms;
    rooms.resize(index_.hosts.size());
    for (std::size_t count = 0; count < rooms.size(); ++count) {
      const auto node = index_.hosts[count];
      const node_room room{time_left(node) * index_.speed[node], node};
      auto at = count;
      for (; at > 0 && rooms[at - 1].work < room.work; --at) rooms[at] = rooms[at - 1];
      rooms[at] = room;
    }
    const auto roomiest_but = [&](std::size_t rank, std::size_t count) {
      double sum = 0;
      for (std::size_t other = 0; other < rooms.size() && count > 0; ++other) {
        if (other == rank) continue;
        sum += rooms[other].work;
        --count;
      }
      return sum;
    };
    const auto& open = frames_[splits].open;
    bool screened = false;
    for (std::size_t rank = 0; rank < rooms.size() && !halted(); ++rank) {
      const auto node = rooms[rank].node;
      if (!may_follow(node)) continue;
      const double elsewhere = roomiest_but(rank, splits);
      if (rooms[rank].work + elsewhere < index_.work_after[begin]) return;
      if (state_.bound) {
        if (!std::exchange(screened, true)) screen(*state_.bound, begin, splits);
        if (std::ranges::find(open, node) == open.end()) continue;
      }
      extend(node, begin, splits, {elsewhere, splits < 2 ? 0 : roomiest_but(rank, splits - 1)});
      if (books_.period() > state_.period) return;
    }
  }

  bool may_follow(std::size_t node) const {
    if (stages_.empty() && scouting()) return node == first_node_;
    if (!stages_.empty() && stages_.back().node == node) return false;
    // Of two nodes that are alike and unused, trying one is enough.
    const auto twin = index_.twin[node];
    return !twin || stage_counts_[*twin] > 0 || stage_counts_[node] > 0;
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

  team_work team_room(const suffix_bound& bound) const {
    team_work room{};
    for (const auto node : index_.hosts) {
      const double time = time_left(node) + slack();
      const auto& weight = bound.weight(node);
      for (std::size_t team = 0; team < room.size(); ++team) room[team] += weight[team] * time;
    }
    return room;
  }

  /// Marks the nodes on which the suffix bound lets the next stage begin.
  void screen(const suffix_bound& bound, std::size_t begin, std::size_t splits) {
    std::optional<team_work> room;
    const auto fits = [&](std::size_t left, std::size_t layer, std::size_t node) {
      const auto* need = bound.need(left, layer, node);
      if (need == nullptr) return true;
      if (need->first_stage_seconds > time_left(node) + slack()) return false;
      if (!room) room = team_room(bound);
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
    const auto mark = books_.mark();
    for (const auto& need : needs) move(need, node);
    const bool fits = books_.period() <= state_.period;
    books_.undo(mark);
    return fits;
  }

  /// A stage that comes back to a node stops at the next neck if nothing can work from there on.
  /// Little is forgotten there, so the scout's problem is hardly larger than the real one.
  std::size_t scouted_end(std::size_t node, std::size_t begin, std::size_t end,
                          std::size_t splits) {
    const auto neck = index_.next_neck[begin];
    if (stage_counts_[node] == 0 || neck >= end || splits == 0 || splits >= scouts_.size())
      return end;
    const double time = time_left(node) - index_.time(node, begin, neck);
    return scouts_[splits].may_finish(node, neck, time) ? end : neck;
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
    end = scouted_end(node, begin, end, splits);

    const auto start = books_.mark();
    const auto& needs = index_.needs[begin];
    auto& marks = frames_[splits].marks;
    marks.clear();
    for (const auto& need : needs) {
      if (need.layer >= end) break;
      marks.push_back(books_.mark());
      move(need, node);
      if (books_.period() > state_.period) end = need.layer;
    }

    const double memory = free_memory_[node];
    ++stage_counts_[node];
    for (; !too_short(end) && !halted(); --end) {
      for (; !marks.empty() && needs[marks.size() - 1].layer >= end; marks.pop_back()) {
        books_.undo(marks.back());
      }
      const auto back = state_.bound ? state_.bound->return_layer(node, begin, end) : index_.layers;
      if (back == end && end < index_.layers) continue;
      const auto mark = books_.mark();
      books_.compute(node, index_.time(node, begin, end));
      free_memory_[node] = memory - index_.memory(begin, end);
      stages_.push_back({node, end, back});
      end == index_.layers ? record() : branch(end, splits - 1);
      stages_.pop_back();
      books_.undo(mark);
    }
    --stage_counts_[node];
    free_memory_[node] = memory;
    books_.undo(start);
  }

  void move(const tensor_need& need, std::size_t node) {
    const auto maker = problem_.tensors[need.tensor].from;
    if (need.to_sink) {
      books_.deliver(need.tensor, node, problem_.sink.value_or(node));
    } else if (maker.value_or(0) < first_layer_) {
      return;
    } else if (maker) {
      const auto owner = std::ranges::upper_bound(stages_, *maker, {}, &stage::end);
      books_.deliver(need.tensor, owner->node, node);
    } else {
      books_.deliver(need.tensor, problem_.source.value_or(node), node);
    }
  }

  void record() {
    if (books_.period() > state_.period) return;
    if (scouting()) {
      spare_time_ = time_left(first_node_);
      done_ = true;
      return;
    }
    auto& best = state_.outcome;
    best.nodes.clear();
    for (const auto& each : stages_) best.nodes.resize(each.end, each.node);
    best.period = books_.period();
    state_.period = best.period * (1 - period_tolerance);
    if (state_.bound)
      state_.visits_left = std::min(state_.visits_left, state_.goal.visits_after_find);
    done_ = state_.goal.any || best.period == 0;
  }

  search_state& state_;
  const stage_index& index_;
  const partition_problem& problem_;
  std::size_t splits_;
  std::deque<stage_search>& scouts_;
  ledger books_;
  std::vector<double> free_memory_;
  std::vector<std::size_t> stage_counts_;
  std::vector<stage> stages_;
  std::vector<frame> frames_;  ///< By splits left.
  std::vector<double> largest_;
  bool done_ = false;

  // Only a scout uses these.
  std::size_t first_layer_ = 0;
  std::size_t first_node_ = 0;
  double spare_time_ = 0;
  std::vector<lesson> lessons_;  ///< By layer and node.
};

}  // namespace

search_outcome search_placements(const stage_index& index, const search_goal& goal) {
  const auto splits = std::min({goal.splits, index.problem.max_splits, index.layers - 1});
  search_state state{index, goal, std::min(goal.period, index.longest_period)};
  std::deque<stage_search> scouts;
  stage_search search(state, splits, scouts);
  if (!search.explore(goal.quick_visits) && goal.visits > 0 && now() < goal.deadline) {
    state.bound.emplace(index, state.period, splits, goal.deadline);
    while (scouts.size() < std::min(splits, most_scouts)) {
      scouts.emplace_back(state, scouts.size(), scouts);
    }
    search.explore(goal.visits);
  }
  return state.outcome;
}

}  // namespace covey
