#pragma once

#include <optional>
#include <random>
#include <set>
#include <vector>

#include "core/sync/coordinator/actions.hpp"
#include "core/sync/coordinator/evaluation_tracker.hpp"

namespace covey {

/// Decides when a checkpoint is taken, when all of it is there, and which states may be removed.
/// One is under way at a time, and training does not wait for it. Actions are appended to `out`.
class checkpoint_tracker {
public:
  /// A checkpoint has `blocks` blocks from `shards` shards. Without `every`, none is ever taken.
  checkpoint_tracker(std::optional<std::uint64_t> every, std::size_t blocks, std::uint32_t shards,
                     const std::optional<coordinator_checkpoint>& resumed = {});

  bool busy() const { return open_.has_value(); }
  bool due(const committed_model& committed) const {
    return every_ && !busy() && committed.step >= last_step_ + *every_;
  }

  /// Whether one could begin, and none has been tried for this commit.
  bool lacks(const committed_model& committed) const {
    return every_ && !busy() && last_round_ != committed.syncs;
  }

  /// Waits for the shards, for the workers that are present, and for the scores that were asked
  /// for so far: a resumed run must not pass a model that had met the target.
  void begin(coordinator_checkpoint state, const evaluation_tracker& scores, action_list& out);

  bool awaits(std::uint64_t stamp) const { return open_ && open_->stamp == stamp; }
  void on_blocks(std::uint32_t shard, state_blocks blocks, action_list& out);

  /// The worker has saved its state, or never will.
  void on_worker(std::uint32_t rank, bool saved);

  /// Has the coordinator's own state written, once nothing else is missing.
  void advance(const evaluation_tracker& scores, action_list& out);

  /// It is on the disk, or with an error abandoned. Returns what workers should now keep, if known.
  std::optional<retained_checkpoints> close(const std::string& error, action_list& out);

private:
  std::optional<std::uint64_t> every_;
  std::size_t blocks_;
  std::uint64_t last_step_ = 0;
  std::optional<std::uint64_t> last_round_;
  bool resumed_;
  std::vector<std::uint64_t> retained_;  ///< Stamps, the newest last.
  std::mt19937_64 stamps_{std::random_device()()};

  std::optional<coordinator_checkpoint> open_;
  std::size_t received_ = 0;
  std::vector<payload> traffic_;  ///< By shard.
  std::set<std::uint32_t> unsaved_;
  std::size_t scores_asked_ = 0;
  bool writing_ = false;
};

}  // namespace covey
