#include "core/sync/shard/ordered_fold.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace covey {

ordered_fold::ordered_fold(std::vector<std::uint32_t> expected, adder add)
    : expected_(std::move(expected)), add_(std::move(add)) {}

void ordered_fold::open(const std::vector<member>& members) {
  lanes_.clear();
  for (const auto& who : members) lanes_.push_back({who});
}

std::optional<std::uint32_t> ordered_fold::awaited() const {
  // No lane is ahead of the one before it.
  const auto first = std::ranges::partition_point(
      lanes_, [&](const lane& one) { return one.added == expected_.size(); });
  return first != lanes_.end() ? std::optional(first->who.rank) : std::nullopt;
}

void ordered_fold::receive(std::uint32_t rank, std::vector<packed_block> blocks) {
  if (lanes_.empty()) return;
  auto lane = std::ranges::lower_bound(lanes_, rank, {}, [](const auto& l) { return l.who.rank; });
  if (lane == lanes_.end() || lane->who.rank != rank) {
    throw protocol_error("an update came from rank {}, which is not in the round", rank);
  }
  for (auto& block : blocks) {
    const auto turn = lane->added + lane->held.size();
    if (turn == expected_.size() || expected_[turn] != block.index) {
      throw protocol_error("block {} of an update came out of turn", block.index);
    }
    lane->held.push_back(std::move(block));
  }

  // A lane may go as far as the one before it. If it does not move, neither can those after it.
  for (bool moved = true; moved && lane != lanes_.end(); ++lane) {
    const auto allowed = lane == lanes_.begin() ? expected_.size() : std::prev(lane)->added;
    moved = false;
    for (; lane->added < allowed && !lane->held.empty(); ++lane->added) {
      add_(lane->who, lane->held.front());
      lane->held.pop_front();
      moved = true;
    }
  }
}

}  // namespace covey
