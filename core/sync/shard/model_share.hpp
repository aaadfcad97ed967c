#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/optimize/optimizer.hpp"
#include "core/sync/block_map.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/settings.hpp"
#include "core/sync/shard/downlink.hpp"
#include "core/sync/shard/ordered_fold.hpp"

namespace covey {

/// One shard's blocks of the global model, with their server optimiser. Updates are folded into a
/// staging buffer, and touch the model only on a commit. Used by one thread.
class model_share {
public:
  using sender = std::function<void(std::uint32_t rank, model_run)>;

  /// `initial` is the whole model; only this shard's blocks are kept.
  model_share(const training_settings& settings, block_map blocks, std::uint32_t shard,
              std::span<const float> initial, std::uint32_t workers, sender send);
  model_share(const model_share&) = delete;
  model_share& operator=(const model_share&) = delete;

  /// The worker can be reached from now on, and gets the model if it was due one.
  void attach(std::uint32_t rank);

  /// From now on the worker's model is sent in these segments.
  void follow(std::uint32_t rank, const segments& forward);

  void obey(const shard_order& order);

  /// Answers once a round, when the last update is in. Updates of another round are dropped.
  std::optional<share_folded> fold(std::uint32_t rank, update_run update);

  /// The committed model, exactly as the workers hold it.
  std::vector<snapshot_run> snapshot() const;

private:
  struct owned_block {
    std::uint32_t index = 0;
    extent local;  ///< In this share's buffers.
  };

  struct recipient {
    bool attached = false;
    bool owed = false;
    std::vector<std::uint32_t> segment_of;  ///< By layer.
    model_run pending;
    std::size_t pending_bytes = 0;
  };

  static std::vector<owned_block> blocks_of(const block_map& blocks, std::uint32_t shard);
  std::vector<float> gather(std::span<const float> whole) const;
  std::vector<std::uint32_t> upload_order() const;
  void add(const member& who, const packed_block& block);
  packed_block commit(const owned_block& block);
  packed_block whole(const owned_block& block) const;
  void queue(std::uint32_t rank, std::size_t position, const packed_block& block);

  block_map blocks_;
  std::vector<owned_block> owned_;
  std::vector<float> model_;
  std::vector<float> staging_;
  optimizer optimizer_;
  downlink downlink_;
  ordered_fold fold_;
  std::vector<recipient> recipients_;
  sender send_;
  std::optional<round_id> round_;
  payload traffic_;
};

}  // namespace covey
