#include "core/sync/coordinator/checkpoint_tracker.hpp"

#include <fmt/core.h>

#include <numeric>

namespace covey {

checkpoint_tracker::checkpoint_tracker(std::optional<std::uint64_t> every, std::size_t blocks,
                                       std::uint32_t shards,
                                       const std::optional<coordinator_checkpoint>& resumed)
    : every_(every), blocks_(blocks), resumed_(resumed.has_value()), traffic_(shards) {
  if (!resumed) return;
  last_step_ = resumed->committed.step;
  last_round_ = resumed->committed.syncs;
  retained_ = {resumed->stamp};
}

void checkpoint_tracker::begin(coordinator_checkpoint state, const evaluation_tracker& scores,
                               action_list& out) {
  state.stamp = std::uniform_int_distribution<std::uint64_t>(1)(stamps_);
  state.scored_step = scores.scored_step();
  last_step_ = state.committed.step;
  last_round_ = state.committed.syncs;
  received_ = 0;
  scores_asked_ = scores.asked();
  writing_ = false;
  unsaved_.clear();
  const save_request request{state.stamp, state.committed.syncs};
  for (std::uint32_t rank = 0; rank < state.workers.size(); ++rank) {
    if (!state.workers[rank].present) continue;
    unsaved_.insert(rank);
    out.emplace_back(to_worker{rank, request});
  }
  out.emplace_back(write_checkpoint{begin_checkpoint{state.stamp, last_step_}});
  out.emplace_back(to_shards{request});
  open_ = std::move(state);
}

void checkpoint_tracker::on_blocks(std::uint32_t shard, state_blocks blocks, action_list& out) {
  if (!awaits(blocks.stamp)) return;
  received_ += blocks.blocks.size();
  traffic_.at(shard) = blocks.traffic;
  out.emplace_back(write_checkpoint{std::move(blocks)});
}

void checkpoint_tracker::on_worker(std::uint32_t rank, bool saved) {
  if (open_ && unsaved_.erase(rank) > 0) open_->workers[rank].saved = saved;
}

void checkpoint_tracker::advance(const evaluation_tracker& scores, action_list& out) {
  if (!open_ || writing_ || received_ < blocks_ || !unsaved_.empty()) return;
  if (!scores.is_decided() && scores.asked() - scores.backlog() < scores_asked_) return;
  writing_ = true;
  auto& traffic = open_->committed.traffic;
  traffic = std::accumulate(traffic_.begin(), traffic_.end(), traffic);
  scores.save(*open_);
  out.emplace_back(write_checkpoint{*open_});
}

std::optional<retained_checkpoints> checkpoint_tracker::close(const std::string& error,
                                                              action_list& out) {
  if (error.empty()) {
    if (retained_.size() > 1) retained_.erase(retained_.begin());
    retained_.push_back(open_->stamp);
    out.emplace_back(checkpoint_taken{last_step_});
  } else {
    out.emplace_back(write_checkpoint{discard_checkpoint{}});
    out.emplace_back(
        notice{fmt::format("warning: no checkpoint at step {}: {}", last_step_, error)});
  }
  open_.reset();
  // A resumed run knows the stamp of only one of the two checkpoints that it found.
  if (resumed_ && retained_.size() < 2) return std::nullopt;
  return retained_checkpoints{retained_};
}

}  // namespace covey
