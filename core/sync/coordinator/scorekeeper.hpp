#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/score.hpp"
#include "core/sync/block_map.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/settings.hpp"

namespace covey {

struct node_score {
  std::string node;
  std::uint64_t samples = 0;
  double accuracy = 0;
  double loss = 0;
};

/// A committed model, and what the run had spent when it was committed.
struct committed_model {
  std::uint64_t syncs = 0;
  std::uint64_t step = 0;
  double theta = 0;
  std::uint32_t lag = 0;
  double residue_norm = 0;
  seconds elapsed{};
  std::uint64_t monitor_bytes = 0;
  std::uint64_t wire_bytes = 0;
  payload traffic;
  std::shared_ptr<const std::vector<float>> model;
  double accuracy = 0;
  double loss = 0;
  std::vector<class_score> by_class;
  std::vector<node_score> by_node;  ///< Empty where the coordinator scored it.
  std::vector<float> statistics;
  std::uint64_t file_bytes = 0;  ///< Of the model's file, summed over the workers that got it.
};

struct evaluated {
  committed_model model;
  score result;
};

/// Decides which committed models are evaluated, puts each together from the shards' snapshots,
/// and knows the one that the run would end on. Which models are scored depends on steps alone.
class scorekeeper {
public:
  scorekeeper(const stop_rules& stop, block_map blocks, std::uint32_t shards);

  /// Takes a run up again. `reached` counts only if it meets today's target.
  void resume(std::uint64_t scored_step, const std::optional<committed_model>& reached);

  bool due(std::uint64_t step) const { return step >= last_step_ + stop_.evaluate_every; }

  /// Notes a model that is to be scored. False if it has been asked for already. The shards'
  /// traffic will be added to the milestone's.
  bool expect(const committed_model& committed);

  /// The model, when this was its last part. Models are completed in the order of their rounds.
  std::optional<committed_model> receive(std::uint32_t shard, const snapshot_blocks& run);

  /// Returns the milestone with its score filled in.
  committed_model record(committed_model scored, const score& result);

  /// Nobody was left to score the oldest model that is asked for.
  void abandon() { --backlog_; }

  /// Models that are asked for and not yet scored.
  std::size_t backlog() const { return backlog_; }

  std::size_t asked() const { return asked_; }
  std::uint64_t scored_step() const { return last_step_; }

  bool reached() const { return reached_; }

  /// The first model to reach the target; until then, the latest with a finite loss.
  const std::optional<committed_model>& result() const { return result_; }

private:
  struct assembly {
    committed_model committed;
    std::vector<float> model;
    std::vector<payload> traffic;  ///< By shard.
    std::uint32_t blocks = 0;
  };

  void judge(const committed_model& scored);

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
};

}  // namespace covey
