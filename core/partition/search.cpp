#include "core/partition/search.hpp"

#include <algorithm>
#include <numeric>

#include "core/partition/ledger.hpp"
#include "core/partition/suffix_bound.hpp"

namespace covey {
namespace {

/// The work that the roomiest nodes other than a stage's own can take in the splits after it.
struct room_elsewhere {
  double in_all_splits = 0;
  double in_all_but_one = 0;
};

class stage_search {
public:
  stage_search(const stage_index& index, const search_goal& goal)
      : index_(index),
        problem_(index.problem),
        goal_(goal),
        period_(std::min(goal.period, index.longest_period)),
        splits_(std::min({goal.splits, problem_.max_splits, index.layers - 1})),
        books_(problem_),
        free_memory_(index.memory_limit),
        stage_counts_(problem_.nodes.size()),
        frames_(splits_ + 1) {
    for (std::size_t id = 0; id < problem_.tensors.size(); ++id) {
      const auto& tensor = problem_.tensors[id];
      if (!tensor.from && tensor.is_result && problem_.source && problem_.sink) {
        books_.deliver(id, *problem_.source, *problem_.sink);
      }
    }
  }

  search_outcome run() {
    if (!explore(goal_.quick_visits) && goal_.visits > 0 && now() < goal_.deadline) {
      bound_.emplace(index_, period_, splits_, goal_.deadline);
      explore(goal_.visits);
    }
    return outcome_;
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
    std::vector<std::size_t> marks;
  };

  bool explore(std::uint64_t visits) {
    visits_left_ = visits;
    stopped_ = false;
    outcome_.settled = false;
    branch(0, splits_);
    return outcome_.settled |= !stopped_;
  }

  double time_left(std::size_t node) const { return period_ - books_.node_seconds(node); }

  /// Tries each node for a stage from `begin`, after which `splits` more may come.
  void branch(std::size_t begin, std::size_t splits) {
    if (books_.period() > period_ || !memory_suffices(begin, splits + 1)) return;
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
    std::optional<team_work> team_room;
    for (std::size_t rank = 0; rank < rooms.size() && !stopped_; ++rank) {
      const auto node = rooms[rank].node;
      if (!stages_.empty() && stages_.back().node == node) continue;
      if (const auto twin = index_.twin[node]; twin && stage_counts_[*twin] == 0) continue;
      const double elsewhere = roomiest_but(rank, splits);
      if (rooms[rank].work + elsewhere < index_.work_after[begin]) return;
      if (bound_ && !within_bound(*bound_, node, begin, splits, team_room)) continue;
      extend(node, begin, splits, {elsewhere, splits < 2 ? 0 : roomiest_but(rank, splits - 1)});
      if (books_.period() > period_) return;
    }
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

  /// Fills in `room` the first time that it is needed.
  bool within_bound(const suffix_bound& bound, std::size_t node, std::size_t begin,
                    std::size_t splits, std::optional<team_work>& room) const {
    const double slack = period_ * period_tolerance / 100;
    const auto fits = [&](const suffix_need* need, std::size_t host) {
      if (need == nullptr) return true;
      if (need->first_stage_seconds > time_left(host) + slack) return false;
      if (!room) {
        team_work sum{};
        for (const auto member : index_.hosts) {
          const double time = time_left(member) + slack;
          const auto& weight = bound.weight(member);
          for (std::size_t team = 0; team < sum.size(); ++team) sum[team] += weight[team] * time;
        }
        room = sum;
      }
      return std::ranges::equal(need->work, *room, std::less_equal{});
    };
    for (const auto& earlier : stages_) {
      const auto back = earlier.return_layer;
      if (earlier.node == node || back < begin || back == index_.layers) continue;
      if (back == begin || splits == 0) return false;
      if (!fits(bound.need(splits - 1, back, earlier.node), earlier.node)) return false;
    }
    return fits(bound.need(splits, begin, node), node);
  }

  /// Tries each end for the stage, the latest first.
  void extend(std::size_t node, std::size_t begin, std::size_t splits, room_elsewhere room) {
    if (!take_visit()) return;
    const bool may_return =
        splits >= 2 &&
        time_left(node) * index_.speed[node] + room.in_all_but_one >= index_.work_after[begin];
    const auto too_short = [&](std::size_t end) {
      if (end == begin || (splits == 0 && end < index_.layers)) return true;
      return !may_return && index_.work_after[end] > room.in_all_splits;
    };
    auto end = index_.longest_stage(node, begin, time_left(node), free_memory_[node]);
    if (too_short(end)) return;

    const auto start = books_.mark();
    const auto& needs = index_.needs[begin];
    auto& marks = frames_[splits].marks;
    marks.clear();
    for (const auto& need : needs) {
      if (need.layer >= end) break;
      marks.push_back(books_.mark());
      move(need, node);
      if (books_.period() > period_) end = need.layer;
    }

    const double memory = free_memory_[node];
    ++stage_counts_[node];
    for (; !too_short(end) && !stopped_; --end) {
      for (; !marks.empty() && needs[marks.size() - 1].layer >= end; marks.pop_back()) {
        books_.undo(marks.back());
      }
      const auto back = bound_ ? bound_->return_layer(node, begin, end) : index_.layers;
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
    } else if (maker) {
      const auto owner = std::ranges::upper_bound(stages_, *maker, {}, &stage::end);
      books_.deliver(need.tensor, owner->node, node);
    } else {
      books_.deliver(need.tensor, problem_.source.value_or(node), node);
    }
  }

  bool take_visit() {
    if (visits_left_ == 0 || (bound_ && outcome_.visited % 256 == 0 && now() > goal_.deadline)) {
      stopped_ = true;
      return false;
    }
    --visits_left_;
    ++outcome_.visited;
    return true;
  }

  void record() {
    if (books_.period() > period_) return;
    outcome_.nodes.clear();
    for (const auto& each : stages_) outcome_.nodes.resize(each.end, each.node);
    outcome_.period = books_.period();
    period_ = outcome_.period * (1 - period_tolerance);
    if (goal_.any || outcome_.period == 0) outcome_.settled = stopped_ = true;
  }

  const stage_index& index_;
  const partition_problem& problem_;
  search_goal goal_;
  double period_;
  std::size_t splits_;
  ledger books_;
  std::optional<suffix_bound> bound_;
  std::vector<double> free_memory_;
  std::vector<std::size_t> stage_counts_;
  std::vector<stage> stages_;
  std::vector<frame> frames_;  ///< By splits left.
  std::vector<double> largest_;
  std::uint64_t visits_left_ = 0;
  bool stopped_ = false;
  search_outcome outcome_;
};

}  // namespace

search_outcome search_placements(const stage_index& index, const search_goal& goal) {
  return stage_search(index, goal).run();
}

}  // namespace covey
