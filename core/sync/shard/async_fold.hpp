#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/sync/protocol.hpp"
#include "core/sync/update_coder.hpp"

namespace covey {

/// A shard's sum under `auto`. A block of an update is added when it comes, to whichever round is
/// open, so that no work is ever void. The server's step is linear in the updates and is applied to
/// each: the sum is thus the model's pending change, in which a download's residue simply stays.
class async_fold {
public:
  /// The shard has `blocks` blocks, whose entries lie end to end in both arrays. Those must outlive
  /// the fold.
  async_fold(std::size_t blocks, std::span<float> pending, std::span<float> momentum);

  /// Call after the commits of the round before.
  void open(const shard_plan& plan);

  /// Null for one that is no member, or no longer.
  const member* find(std::uint32_t rank, std::uint32_t incarnation) const;

  struct added_block {
    bool completes = false;  ///< It was the update's last.
    double norm_squared = 0;
  };
  /// Adds `factor` times the shard's block at `position`, of a member's update that began from
  /// model `version`. Throws `protocol_error`, and then adds nothing.
  added_block add(std::uint32_t rank, std::uint64_t version, std::size_t position, extent place,
                  const packed_block& block, float factor);

  /// Packs as much of the pending change as `bits` hold, and adds that to `model`.
  packed_block commit(std::uint32_t index, extent place, update_coder& coder, std::uint32_t bits,
                      std::span<float> model);

  /// Whether that block of the member's has been added since this was last asked.
  bool take_merged(const member& who, std::size_t position);

private:
  struct lane {
    member who;
    std::vector<bool> merged;  ///< By position.
    std::size_t added = 0;
  };

  std::size_t blocks_;
  std::span<float> pending_;
  std::span<float> momentum_;
  std::uint64_t round_ = 0;
  server_step step_;
  std::map<std::uint32_t, lane> lanes_;  ///< By rank.
  std::vector<float> update_;            ///< Of one block.
};

}  // namespace covey
