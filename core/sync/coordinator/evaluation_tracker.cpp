#include "core/sync/coordinator/evaluation_tracker.hpp"

#include <cmath>
#include <numeric>

#include "core/error.hpp"

namespace covey {

evaluation_tracker::evaluation_tracker(const stop_rules& stop, block_map blocks,
                                       std::uint32_t shards)
    : stop_(stop), blocks_(std::move(blocks)), shards_(shards) {}

void evaluation_tracker::resume(const coordinator_checkpoint& saved) {
  last_step_ = saved.scored_step;
  if (saved.reached) check_target(*saved.reached);
  best_ = saved.reached ? saved.reached : saved.best;
  // Whoever resumes a run that has run out of patience wants it to go on.
  if (saved.scores_since_best < stop_.patience) since_best_ = saved.scores_since_best;
}

void evaluation_tracker::save(coordinator_checkpoint& state) const {
  (reached_ ? state.reached : state.best) = reached_ ? result_ : best_;
  state.scores_since_best = since_best_;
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
  scored.figures = metrics_of(result);
  check_target(scored);
  if (is_better(scored)) {
    best_ = scored;
    since_best_ = 0;
  } else if (!best_ || scored.step > best_->step) {
    ++since_best_;
  }
  return scored;
}

bool evaluation_tracker::is_better(const committed_model& scored) const {
  if (!std::isfinite(scored.loss) || !best_) return std::isfinite(scored.loss);
  const auto by = stop_.best_by.value_or(metric::loss);
  const auto gain = (scored.figures[by] - best_->figures[by]) * (is_error(by) ? -1 : 1);
  return gain > 0 || (!(gain < 0) && scored.loss < best_->loss);
}

void evaluation_tracker::check_target(const committed_model& scored) {
  if (reached_ || !std::isfinite(scored.loss)) return;
  reached_ = (stop_.accuracy && scored.accuracy >= *stop_.accuracy) ||
             (stop_.loss && scored.loss <= *stop_.loss);
  result_ = scored;
}

}  // namespace covey
