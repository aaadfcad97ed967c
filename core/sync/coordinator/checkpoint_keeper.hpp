#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/sync/saved_state.hpp"

namespace covey {

/// Decides when a checkpoint is taken, and when all of it is there. One is under way at a time,
/// and training does not wait for it.
class checkpoint_keeper {
public:
  /// A checkpoint has `blocks` blocks from `shards` shards. `resumed` is the commit that the run
  /// took up from one.
  checkpoint_keeper(std::uint64_t every, std::size_t blocks, std::uint32_t shards,
                    const committed_model* resumed = nullptr);

  bool busy() const { return open_.has_value(); }
  bool due(const committed_model& committed) const {
    return !busy() && committed.step >= last_step_ + every_;
  }

  /// Whether one could begin, and none has been tried for this commit.
  bool lacks(const committed_model& committed) const {
    return !busy() && last_round_ != committed.syncs;
  }

  /// Waits for the shards, for the workers that are present, and for the scores that were asked
  /// for so far: a resumed run must not pass a model that had met the target.
  void begin(run_checkpoint manifest, const scorekeeper& scores);

  bool awaits(std::uint64_t stamp) const { return open_ && open_->stamp == stamp; }
  void on_blocks(std::uint32_t shard, const state_blocks& run);

  /// The worker has saved its state, or never will.
  void on_worker(std::uint32_t rank, bool saved);

  /// Answers once, when nothing is missing any more.
  std::optional<run_checkpoint> seal(const scorekeeper& scores);

  /// It is on the disk, or given up.
  void close() { open_.reset(); }

private:
  std::uint64_t every_;
  std::size_t blocks_;
  std::uint64_t last_step_ = 0;
  std::optional<std::uint64_t> last_round_;

  std::optional<run_checkpoint> open_;
  std::size_t received_ = 0;
  std::vector<payload> traffic_;  ///< By shard.
  std::set<std::uint32_t> unsaved_;
  std::size_t scores_asked_ = 0;
  bool sealed_ = false;
};

}  // namespace covey
