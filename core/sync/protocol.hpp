#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/compress/packed_block.hpp"
#include "core/layout.hpp"
#include "core/privacy/protocol.hpp"
#include "core/schedule/problem.hpp"
#include "core/score.hpp"
#include "core/sync/timing/profile.hpp"
#include "core/units.hpp"

// The messages between the coordinator, the shards and the workers.

namespace covey {

/// The epoch counts changes of membership: a round that is run again gets a new one.
struct round_id {
  std::uint64_t number = 0;
  std::uint32_t epoch = 0;

  bool operator==(const round_id&) const = default;
};

/// What a round's updates are. Where gradients are averaged, the shards see the weights only in an
/// occasional round without steps: before a checkpoint, a change of workers, and the end.
enum class round_kind : std::uint8_t { steps, gradients, weights };

/// Worker to coordinator: it has built its model, and can train.
struct worker_ready {
  std::uint64_t samples = 0;
  std::string model_hash;  ///< Of its initial weights. If they differ, it is sent the shards'.
  seconds step{};
  bool restored = false;  ///< It has loaded its part of the checkpoint that the run resumes from.
  bool trained_offline = false;  ///< It has kept its model since it lost the coordinator.
  std::optional<masking_key> key;
};

/// Worker to coordinator: it cannot reach a shard.
struct shard_lost {
  std::string reason;
};

/// What a worker is sent with a plan under `auto`.
enum class download_kind : std::uint8_t {
  change,   ///< To add to the global model that it holds.
  whole,    ///< The global model, since it lacks the one before.
  resumed,  ///< The same from a checkpoint, whose loss its own weights are to make up for.
  final,    ///< The same, and the run is over.
};

/// Under `auto`, what an update counts for if it has missed that many rounds. What it tells has
/// partly been learnt from the others since.
inline float weight_for_age(std::uint64_t rounds) {
  return 1 / std::sqrt(static_cast<float>(std::max<std::uint64_t>(rounds, 1)));
}

/// The part of a plan that is for rounds without lockstep. Steps are the worker's own.
struct async_plan {
  download_kind download = download_kind::change;
  std::uint64_t allowance = 0;  ///< It waits once it has taken this many since it joined.
  std::uint64_t lead = 0;       ///< It hands in its update unasked, or waits, after this many.
  double step_share = 1;        ///< The job's steps for each of its own.
  float update_scale = 1;       ///< By which the shards make up for its number of steps.
  std::uint32_t bits = 0;       ///< Of its update's largest tensor.
  bool corrects = false;        ///< Its reports are to give the norms that the correction needs.
  float mean_per_change = 1;    ///< The workers' mean update, for each unit of the download.
  /// By tensor: what the correction gains for each unit by which an update differs from the mean.
  std::vector<float> correction_gains;
};

/// Coordinator to worker. A new round number means that the round before was committed. A new epoch
/// of the same number means that the work done in the round so far is void. The number is also the
/// version of the global model that the round starts from.
struct round_plan {
  round_id round;
  std::uint64_t start = 0;  ///< Steps done before this round.
  std::uint64_t limit = 0;  ///< The round's last step at the latest; `start` once the run is over.
  std::uint32_t lag = 0;
  std::uint32_t state_batch = 1;
  bool pull = true;  ///< Whether the shards send the model. They do so once for each number.
  bool new_monitor = false;       ///< A member lacks ξ, so all start again from the seed's.
  bool score = false;             ///< The worker is to score the model before it trains.
  std::vector<float> statistics;  ///< Batch normalisation's, as last committed.
  round_kind kind = round_kind::steps;
  bool overflow = false;  ///< A gradient of the round before was not finite, so no mean is sent.
  std::optional<async_plan> async;  ///< Under `auto`, in place of the limit and the lag.
  double noise = 0;                 ///< Its deviation over the clipping norm.
  std::optional<masking_plan> masking;
};

/// Statistics travel in one control message.
inline constexpr std::size_t max_statistics = 450'000;

/// Worker to coordinator: how the model that `round` began with does on its own test set.
struct worker_score {
  std::uint64_t round = 0;
  score result;
};

/// Worker to coordinator: the monitor's states for consecutive steps. Under `auto` it is one
/// state, and its step counts from the worker's last update.
struct monitor_states {
  round_id round;
  std::uint64_t first_step = 0;
  std::vector<float> values;
  bool finished = false;  ///< The worker takes no more steps, so the round should end soon.
  std::vector<std::uint64_t> masked;  ///< In place of the values, and weighted.
};

/// Coordinator to worker: whether the variance passed Θ at `step`. At all steps before, it did not.
/// Under `auto` it asks for an update, whatever the worker's step.
struct verdict {
  round_id round;
  std::uint64_t step = 0;
  bool synchronise = false;
  bool last = false;  ///< Under `auto`: the worker is to finish.
};

/// Entries in the sketch of an update. Angles between sketches are right to about a tenth.
inline constexpr std::size_t update_sketch_size = 128;

/// The part of a report that is for rounds without lockstep. Times are since the last report.
struct async_report {
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;  ///< Of the last change, and how long that was on its way.
  seconds download{};
  seconds coding{};  ///< Spent on packing updates, merging results and the monitor.
  seconds idle{};    ///< Spent at the end of its allowance.
  std::vector<float> sketch;
  std::vector<float> head_sketch;  ///< Of the last tensor alone, unless the plan `corrects`.
  // By tensor, if the plan `corrects`.
  std::vector<float> gradient_norms;
  std::vector<float> update_norms;
};

/// Worker to coordinator, after the round's last step. Loss and times are means over its steps.
struct round_report {
  round_id round;
  double loss = 0;
  seconds busy{};  ///< A step without its waits.
  seconds pace{};  ///< A step with its wait for verdicts, but not for the model.
  double residue_norm = 0;
  std::vector<float> statistics;
  seconds download{};  ///< Its whole wait for the model.
  std::uint64_t samples = 0;
  bool finished = false;    ///< It takes no more steps. It still gets the final model.
  bool overflow = false;    ///< Its gradient was not finite.
  std::uint64_t steps = 0;  ///< In which it trained.
  std::optional<async_report> async;
  /// In place of the loss, the residue and the statistics. `masked_figures` has their order.
  std::vector<std::uint64_t> masked;
  byte_string sealed_shares;
};

/// Coordinator to worker, once a masked round is all in: what each member has sealed for it.
struct unmask_request {
  round_id round;
  byte_string shares;
};

/// Worker to coordinator: the same, opened.
struct unmask_reply {
  round_id round;
  byte_string shares;
};

/// Worker to every shard: the plan that it follows from now on, and the figures behind it.
struct schedule_change {
  std::uint64_t step = 0;  ///< Of the profile that led to it.
  transfer_plan plan;
  double pull_bytes_per_second = 0;
  double push_bytes_per_second = 0;
  seconds overhead{};
  seconds predicted_step{};
};

/// Added to a message of blocks by the link that sends it, so that both ends can time transfers.
struct transfer_stamp {
  instant queued;            ///< On the sender's clock. The link leaves an earlier time alone.
  transfer_totals received;  ///< By the sender, over the same link.
};

/// Blocks travel in messages of about this size at most, which bounds what a link holds.
inline constexpr std::size_t max_blocks_bytes = 250'000;

/// Worker to shard. A worker sends a round's blocks from the last to the first.
struct update_blocks {
  round_id round;
  std::vector<packed_block> blocks;
  transfer_stamp stamp;
  std::uint32_t steps = 0;  ///< Under `auto`: those that led to the update.
};

/// Shard to worker: the model that the round starts from, from the first block to the last.
struct model_blocks {
  std::uint64_t round = 0;
  std::vector<packed_block> blocks;
  transfer_stamp stamp;
};

struct member {
  std::uint32_t rank = 0;
  float weight = 1;               ///< A round's weights add up to 1.
  bool stale = false;             ///< It does not hold the previous global model.
  std::uint32_t incarnation = 0;  ///< Tells apart the connections that have had this rank.
  bool skipped = false;           ///< Under `auto`: it is sent nothing in this round.
};

/// Under `auto`. The model moves by `rate` times Nesterov's step on the mean update.
struct server_step {
  std::uint32_t bits = 0;  ///< Of the change that this plan commits.
  // For the updates that come from now on.
  float rate = 1;
  float momentum = 0;
};

/// Coordinator to shard. A new round number commits what was folded; a new epoch discards it.
struct shard_plan {
  round_id round;
  std::uint64_t start = 0;
  std::vector<member> members;
  round_kind kind = round_kind::steps;
  bool overflow = false;  ///< As in a `round_plan`.
  std::optional<server_step> step;
  std::optional<sum_code> code;      ///< Of a masked round.
  std::optional<unmasking> unmasks;  ///< For the masked round that this plan commits.
};

/// Payload bytes, and what they would have been as plain floats.
struct packed_bytes {
  std::uint64_t packed = 0;
  std::uint64_t plain = 0;
};

inline constexpr std::array layer_kind_names{"convolution", "dense", "recurrent", "normalisation"};
inline constexpr std::size_t layer_kinds = layer_kind_names.size();

inline const char* name_of(layer_kind kind) {
  return layer_kind_names.at(static_cast<std::size_t>(kind));
}

/// Since the start of the run, summed over workers, indexed by `layer_kind`.
struct payload {
  std::array<packed_bytes, layer_kinds> up;
  std::array<packed_bytes, layer_kinds> down;
};

inline std::uint64_t total(const std::array<packed_bytes, layer_kinds>& by_kind) {
  std::uint64_t bytes = 0;
  for (const auto& kind : by_kind) bytes += kind.packed;
  return bytes;
}

inline payload operator+(payload a, const payload& b) {
  for (std::size_t kind = 0; kind < layer_kinds; ++kind) {
    a.up[kind] = {a.up[kind].packed + b.up[kind].packed, a.up[kind].plain + b.up[kind].plain};
    a.down[kind] = {a.down[kind].packed + b.down[kind].packed,
                    a.down[kind].plain + b.down[kind].plain};
  }
  return a;
}

/// Shard to coordinator: every member's update is in the staging buffer. Under `auto`: this one's
/// is.
struct shard_folded {
  round_id round;
  payload traffic;
  std::uint32_t rank = 0;
  std::uint32_t incarnation = 0;
  std::vector<std::uint32_t> left_out;  ///< The ranks whose updates are outliers.
};

/// Shard to coordinator: this worker has sent an update that cannot be used.
struct rejection {
  std::uint32_t rank = 0;
  std::uint32_t incarnation = 0;
  std::string reason;
};

/// Coordinator to shard: send the committed model.
struct snapshot_request {};

/// Shard to coordinator: some of the model that `round` started from.
struct snapshot_blocks {
  std::uint64_t round = 0;
  std::vector<packed_block> blocks;
  payload traffic;
};

/// The arrays of a checkpoint.
enum class state_part : std::uint8_t {
  model,         ///< The global model, as the workers hold it.
  server_model,  ///< The shards' own, which runs ahead of it under a compressed download.
  first_moment,
  second_moment,
  residue,
  monitor_model,  ///< The global model that the linear monitor saw last.
  direction,      ///< ξ
  reached_model,  ///< The model that met the target.
};

/// Coordinator to shards and workers: save the state from when `round` began. A worker that is in
/// that round abandons it.
struct save_request {
  std::uint64_t stamp = 0;
  std::uint64_t round = 0;
};

/// Some of a shard's state: to the coordinator after a `save_request`, and from the coordinator at
/// the start, with the initial model or a checkpoint.
struct state_blocks {
  std::uint64_t stamp = 0;
  state_part part = state_part::model;
  std::vector<packed_block> blocks;
  payload traffic;
};

/// Shard to coordinator: it has all of its starting state.
struct shard_ready {};

/// Worker to coordinator: its state is on its disk, unless there is an error.
struct state_saved {
  std::uint64_t stamp = 0;
  std::string error;
};

/// Coordinator to worker: these checkpoints exist, and other states may be removed.
struct retained_checkpoints {
  std::vector<std::uint64_t> stamps;
};

}  // namespace covey
