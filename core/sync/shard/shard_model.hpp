#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/error.hpp"
#include "core/optimize/optimizer.hpp"
#include "core/sync/block_map.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/settings.hpp"
#include "core/sync/shard/async_fold.hpp"
#include "core/sync/shard/downlink.hpp"
#include "core/sync/shard/masked_fold.hpp"
#include "core/sync/shard/ordered_fold.hpp"
#include "core/sync/shard/outlier_filter.hpp"
#include "core/sync/worker/uplink.hpp"

namespace covey {

/// An update that cannot be averaged in. The round cannot complete until it gets a new epoch.
class bad_update : public protocol_error {
public:
  bad_update(std::uint32_t rank, const char* reason) : protocol_error("{}", reason), rank(rank) {}
  std::uint32_t rank;
};

/// The arrays that shards with these settings put into a checkpoint.
std::vector<state_part> shard_parts(const training_settings& settings);

/// The messages from which a shard loads the initial model. They share its memory.
std::vector<state_blocks> initial_blocks(const block_map& blocks, std::uint32_t shard,
                                         const std::shared_ptr<const std::vector<float>>& model);

/// One shard's blocks of the global model, with their server optimiser. Updates are folded into a
/// staging buffer, and touch the model only on a commit. Used by one thread.
class shard_model {
public:
  using sender = std::function<void(std::uint32_t rank, model_blocks)>;

  /// Before its first plan it must `load` the initial model, or else the checkpoint from when
  /// `resumed_round` began.
  shard_model(const training_settings& settings, block_map blocks, std::uint32_t shard, sender send,
              std::optional<std::uint64_t> resumed_round = {});
  shard_model(const shard_model&) = delete;
  shard_model& operator=(const shard_model&) = delete;

  /// True with the last block.
  bool load(const state_blocks& state);

  /// The worker with this ticket can be reached from now on, and gets the model if it was due one.
  void attach(std::uint32_t rank, std::uint32_t incarnation = 0);

  /// From now on the worker's model is sent in these segments.
  void follow(std::uint32_t rank, const segments& forward);

  void apply(const shard_plan& plan);

  /// Answers once a round, when the last update is in. Updates of an earlier round are dropped,
  /// and those that have overtaken their plan are held. Under `auto` it takes them all, and answers
  /// for each. Throws `bad_update`, maybe of another rank.
  std::optional<shard_folded> fold(std::uint32_t rank, update_blocks update);

  /// Folds the updates that were held, and passes each answer on. Call after `apply`.
  void catch_up(const std::function<void(const shard_folded&)>& answer);

  round_id round() const { return round_.value_or(round_id{}); }
  std::optional<std::uint32_t> awaited() const { return fold_.awaited(); }
  std::size_t parameters() const { return model_->size(); }

  /// The committed model, exactly as the workers hold it.
  std::vector<snapshot_blocks> snapshot() const;

  /// All that `load` needs to resume, as of the last commit.
  std::vector<state_blocks> save(std::uint64_t stamp);

private:
  struct owned_block {
    std::uint32_t index = 0;
    extent local;  ///< In this shard's buffers.
  };

  struct recipient {
    std::optional<std::uint32_t> attached;  ///< Both are tickets.
    std::optional<std::uint32_t> owed;
    std::vector<std::uint32_t> segment_of;  ///< By layer.
    model_blocks pending;
    std::size_t pending_bytes = 0;
    std::vector<model_blocks> unsent;  ///< Under `auto`, until it has attached.
  };

  static std::vector<owned_block> blocks_of(const block_map& blocks, std::uint32_t shard);
  std::vector<std::uint32_t> upload_order() const;
  void apply_async(const shard_plan& plan);
  std::optional<shard_folded> fold_async(std::uint32_t rank, const update_blocks& update);
  void own_the_model();
  void add(const member& who, const packed_block& block);
  void drop_spoilt_sum();
  packed_block commit(const owned_block& block, const shard_plan& plan);
  packed_block whole(const owned_block& block) const;
  void queue(const member& who, std::size_t position, const packed_block& block);
  recipient& recipient_of(std::uint32_t rank);
  const owned_block& find(std::uint32_t index) const;
  std::span<float> array_of(state_part part);
  std::vector<std::vector<packed_block>> batches_of(std::span<const float> values) const;

  block_map blocks_;
  std::vector<owned_block> owned_;
  std::shared_ptr<std::vector<float>> model_;  ///< Shared with the blocks that are under way.
  std::vector<float> staging_;
  optimizer optimizer_;
  downlink downlink_;
  uplink gradients_;  ///< Packs the mean gradient, where that is what the workers get.
  round_kind kind_ = round_kind::steps;
  ordered_fold fold_;
  std::optional<async_fold> async_;  ///< Under `auto`, in place of those from `downlink_` on.
  update_coder coder_;
  std::optional<masked_fold> masked_;
  outlier_filter outliers_;
  std::vector<member> members_;
  std::deque<std::pair<std::uint32_t, update_blocks>> early_;
  segments first_segments_;
  std::vector<recipient> recipients_;
  std::vector<state_part> parts_;
  std::optional<std::uint64_t> resumed_round_;
  std::size_t loaded_ = 0;
  sender send_;
  std::optional<round_id> round_;
  payload traffic_;
};

}  // namespace covey
