#pragma once

#include <span>
#include <vector>

#include "core/sync/block_map.hpp"
#include "core/sync/settings.hpp"
#include "core/sync/timing/profile.hpp"
#include "core/sync/timing/step_timer.hpp"
#include "core/sync/worker/parameter_store.hpp"
#include "core/sync/worker/private_uplink.hpp"
#include "core/sync/worker/session_inbox.hpp"
#include "core/sync/worker/session_outbox.hpp"
#include "core/sync/worker/uplink.hpp"

namespace covey {

/// A session's traffic with the shards, in the segments of its plan: the global model comes in
/// from the first layer on, and the update goes out from the last. A plan changes when blocks
/// move, never what they hold. The references must outlive it.
class exchange {
public:
  exchange(const training_settings& settings, const model_layout& layout, parameter_store& store,
           session_inbox& inbox, session_outbox& outbox, step_timer& timer,
           const site_protection& site, std::uint64_t samples);

  void follow(const transfer_plan& plan);
  void begin_round(const round_plan& plan);

  /// The round's update was taken into the global model.
  void commit() {
    if (kind_ != round_kind::weights) uplink_.commit();
    if (protection_) protection_->commit();
  }

  /// The round is void: finishes its download, and forgets what was not sent.
  void roll_back();

  /// Returns once the segment that has this layer holds the round's model.
  void pull(std::size_t layer);
  void pull_all() { pull(blocks_.layers() - 1); }

  /// Brings the mean gradient of the round before `plan` into the store, unless there was an
  /// overflow.
  void pull_gradients(const round_plan& plan);

  /// This layer's update is final, and so are those after it: sends the segments that are whole.
  /// Throws if the update is not finite, naming `step`. A gradient that is
  /// to be averaged counts as an overflow instead.
  void push(std::size_t layer, std::uint64_t step);

  /// Sends the update of a round in which the caller took no step.
  void push_zeros();

  /// Under the shared code: once the download is in, gives the weights back what has not been sent.
  void restore_drift();

  /// Unset unless the job protects updates.
  std::optional<private_uplink>& protection() { return protection_; }
  std::span<float> residue() {
    return privacy_.secure && protection_ ? protection_->residue() : uplink_.residue();
  }
  double residue_norm() const { return uplink_.residue_norm(); }

  // In this round.
  bool overflowed() const { return overflowed_; }
  seconds download_waits() const { return download_waits_; }

  /// The latest sizes; the times are left at zero.
  const std::vector<layer_profile>& sizes() const { return sizes_; }

private:
  void pull_layer(std::size_t layer, bool gradients = false);
  void push_layer(std::size_t layer, std::uint64_t step);
  std::span<const float> read(extent range);
  void queue(std::uint32_t index, std::span<const float> update);
  void flush(std::uint32_t shard);

  const model_layout& layout_;
  block_map blocks_;
  parameter_store& store_;
  session_inbox& inbox_;
  session_outbox& outbox_;
  step_timer& timer_;
  uplink uplink_;
  privacy_settings privacy_;
  std::optional<private_uplink> protection_;

  std::vector<std::size_t> pull_ends_;  ///< By layer: the end of its forward segment.
  std::vector<bool> push_starts_;       ///< By layer: whether backward finishes a segment with it.
  bool sends_gradients_;
  round_kind kind_ = round_kind::steps;
  bool overflowed_ = false;
  round_id round_;
  bool has_round_ = false;
  seconds download_waits_{};
  std::size_t pulled_ = 0;
  std::size_t unpushed_;
  std::vector<update_blocks> pending_;  ///< By shard, as are the bytes in them.
  std::vector<std::size_t> pending_bytes_;
  std::vector<layer_profile> sizes_;
};

}  // namespace covey
