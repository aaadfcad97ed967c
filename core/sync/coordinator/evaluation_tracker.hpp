#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/sync/block_map.hpp"
#include "core/sync/checkpoint.hpp"
#include "core/sync/settings.hpp"

namespace covey {

struct evaluated {
  committed_model model;
  score result;
};

/// Decides which committed models are evaluated, puts each together from the shards' snapshots,
/// and keeps the one that the run would end on. Which models are scored depends on steps alone.
class evaluation_tracker {
public:
  evaluation_tracker(const stop_rules& stop, block_map blocks, std::uint32_t shards);

  /// A model that had met the target counts only if it meets today's.
  void resume(const coordinator_checkpoint& saved);
  void save(coordinator_checkpoint& state) const;

  bool due(std::uint64_t step) const { return step >= last_step_ + stop_.evaluate_every; }

  /// Notes a model that is to be scored. False if it has been asked for already. The shards'
  /// traffic will be added to the commit's.
  bool expect(const committed_model& committed);

  /// The model, when this was its last part. Models are completed in the order of their rounds.
  std::optional<committed_model> receive(std::uint32_t shard, const snapshot_blocks& run);

  /// Returns the commit with its score filled in.
  committed_model record(committed_model scored, const score& result);

  /// Makes it the result without a score.
  void keep(committed_model model) {
    --backlog_;
    result_ = std::move(model);
  }

  /// Nobody was left to score the oldest model that is asked for.
  void abandon() { --backlog_; }

  /// Models that are asked for and not yet scored.
  std::size_t backlog() const { return backlog_; }

  std::size_t asked() const { return asked_; }
  std::uint64_t scored_step() const { return last_step_; }

  bool reached() const { return reached_; }
  /// The target is met, or the patience is used up. Later scores are of no use.
  bool is_decided() const { return reached_ || (stop_.patience && since_best_ >= *stop_.patience); }

  /// By the job's metric, and where that is equal or not defined, by the loss.
  const std::optional<committed_model>& best() const { return best_; }

  /// The first model to reach the target; until then, the latest with a finite loss.
  const std::optional<committed_model>& result() const { return result_; }

private:
  struct assembly {
    committed_model committed;
    std::vector<float> model;
    std::vector<payload> traffic;  ///< By shard.
    std::uint32_t blocks = 0;
  };

  void check_target(const committed_model& scored);
  bool is_better(const committed_model& scored) const;

  stop_rules stop_;
  block_map blocks_;
  std::uint32_t shards_;
  std::map<std::uint64_t, assembly> assemblies_;
  std::uint64_t last_step_ = 0;
  std::optional<std::uint64_t> last_round_;
  std::size_t asked_ = 0;
  std::size_t backlog_ = 0;
  bool reached_ = false;
  std::optional<committed_model> result_;
  std::optional<committed_model> best_;
  std::uint64_t since_best_ = 0;
};

}  // namespace covey
