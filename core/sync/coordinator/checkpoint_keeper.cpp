#include "core/sync/coordinator/checkpoint_keeper.hpp"

#include <numeric>

namespace covey {

checkpoint_keeper::checkpoint_keeper(std::uint64_t every, std::size_t blocks, std::uint32_t shards,
                                     const committed_model* resumed)
    : every_(every), blocks_(blocks), traffic_(shards) {
  if (resumed == nullptr) return;
  last_step_ = resumed->step;
  last_round_ = resumed->syncs;
}

void checkpoint_keeper::begin(run_checkpoint manifest, const scorekeeper& scores) {
  last_step_ = manifest.committed.step;
  last_round_ = manifest.committed.syncs;
  received_ = 0;
  scores_asked_ = scores.asked();
  sealed_ = false;
  unsaved_.clear();
  for (std::uint32_t rank = 0; rank < manifest.workers.size(); ++rank) {
    if (manifest.workers[rank].present) unsaved_.insert(rank);
  }
  manifest.scored_step = scores.scored_step();
  open_ = std::move(manifest);
}

void checkpoint_keeper::on_blocks(std::uint32_t shard, const state_blocks& run) {
  received_ += run.blocks.size();
  traffic_.at(shard) = run.traffic;
}

void checkpoint_keeper::on_worker(std::uint32_t rank, bool saved) {
  if (open_ && unsaved_.erase(rank) > 0) open_->workers[rank].saved = saved;
}

std::optional<run_checkpoint> checkpoint_keeper::seal(const scorekeeper& scores) {
  if (!open_ || sealed_ || received_ < blocks_ || !unsaved_.empty()) return std::nullopt;
  if (!scores.reached() && scores.asked() - scores.backlog() < scores_asked_) return std::nullopt;
  sealed_ = true;
  auto& traffic = open_->committed.traffic;
  traffic = std::accumulate(traffic_.begin(), traffic_.end(), traffic);
  if (scores.reached()) open_->reached = scores.result();
  return open_;
}

}  // namespace covey
