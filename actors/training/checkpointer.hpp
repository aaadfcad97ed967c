#pragma once

#include "actors/training/archivist.hpp"
#include "actors/training/roster.hpp"
#include "core/sync/coordinator/checkpoint_keeper.hpp"

namespace covey {

/// The coordinator's part in checkpoints: it gives the orders, passes the shards' state to the
/// archivist, and has old states removed. The references must outlive it.
class checkpointer {
public:
  checkpointer(const training_job& job, const agreed_model& model, roster& nodes,
               const scorekeeper& scores, run_observer& observer, archivist_actor archivist);

  const checkpoint_keeper& keeper() const { return keeper_; }

  /// Orders the workers to save, and returns the order, which the shards must get next.
  save_request begin(const committed_model& committed, bool new_monitor);

  void on(std::uint32_t shard, state_blocks run);
  void on(seat& worker, const state_saved& answer);
  void on(const archived& answer);
  void lose(const seat& worker) { keeper_.on_worker(worker.index, false); }

  /// Has the checkpoint finished if nothing is missing any more.
  void advance();

  /// Passes the checkpoint that the run resumes from to `send`, by shard.
  void restore(const std::function<void(std::uint32_t, state_blocks)>& send) const;

private:
  void give_up(const std::string& reason);
  void close();

  const training_job& job_;
  const agreed_model& model_;
  roster& nodes_;
  const scorekeeper& scores_;
  run_observer& observer_;
  archivist_actor archivist_;
  checkpoint_keeper keeper_;
  std::uint64_t stamp_ = 0;
  std::uint64_t step_ = 0;
  std::vector<std::uint64_t> kept_stamps_;  ///< The newest last.
  std::filesystem::path newest_file_;
};

}  // namespace covey
