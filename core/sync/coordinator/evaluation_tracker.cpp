#include "core/sync/coordinator/evaluation_tracker.hpp"

#include <cmath>
#include <numeric>

#include "core/error.hpp"

namespace covey {

evaluation_tracker::evaluation_tracker(const stop_rules& stop, block_map blocks,
                                       std::uint32_t shards)
    : stop_(stop), blocks_(std::move(blocks)), shards_(shards) {}

void evaluation_tracker::resume(std::uint64_t scored_step,
                                const std::optional<committed_model>& reached) {
  last_step_ = scored_step;
  if (reached) check_target(*reached);
}

bool evaluation_tracker::expect(const committed_model& committed) {
  if (last_round_ == committed.syncs) return false;
  last_round_ = committed.syncs;
  // A score for the end of a run must not shift those of its continuation.
  if (due(committed.step)) last_step_ = committed.step;
  ++asked_;
  ++backlog_;
  assemblies_[committed.syncs] = {committed, std::vector<float>(blocks_.parameters()),
                                  std::vector<payload>(shards_)};
  return true;
}

std::optional<committed_model> evaluation_tracker::receive(std::uint32_t shard,
                                                           const snapshot_blocks& run) {
  const auto found = assemblies_.find(run.round);
  if (found == assemblies_.end())
    throw protocol_error("it sent model {}, which was not requested", run.round);
  auto& parts = found->second;
  for (const auto& block : run.blocks) {
    apply_download(block, blocks_.at(block.index).range.of(std::span(parts.model)));
    ++parts.blocks;
  }
  parts.traffic.at(shard) = run.traffic;
  if (parts.blocks < blocks_.size()) return std::nullopt;

  auto whole = parts.committed;
  whole.traffic = std::accumulate(parts.traffic.begin(), parts.traffic.end(), whole.traffic);
  whole.model = std::make_shared<const std::vector<float>>(std::move(parts.model));
  assemblies_.erase(found);
  return whole;
}

committed_model evaluation_tracker::record(committed_model scored, const score& result) {
  --backlog_;
  const auto samples = static_cast<double>(result.samples);
  scored.accuracy = static_cast<double>(result.correct) / samples;
  scored.loss = result.loss / samples;
  scored.by_class = result.by_class;
  check_target(scored);
  return scored;
}

void evaluation_tracker::check_target(const committed_model& scored) {
  if (reached_ || !std::isfinite(scored.loss)) return;
  reached_ = (stop_.accuracy && scored.accuracy >= *stop_.accuracy) ||
             (stop_.loss && scored.loss <= *stop_.loss);
  result_ = scored;
}

}  // namespace covey
