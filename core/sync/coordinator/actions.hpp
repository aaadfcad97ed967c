#pragma once

#include <variant>

#include "core/sync/checkpoint.hpp"
#include "core/sync/coordinator/round_policy.hpp"

// What a coordinator's state asks its owner to do, and what it reports.

namespace covey {

struct to_worker {
  std::uint32_t rank = 0;
  std::variant<round_plan, verdict, save_request, retained_checkpoints, unmask_request> content;
};

struct to_shards {
  std::variant<shard_plan, snapshot_request, save_request> content;
};

/// Give each shard the manifest, and the initial model or the checkpoint's arrays.
struct start_shards {
  std::uint64_t total_steps = 0;
};

/// Connect the worker to the shards.
struct start_worker {
  std::uint32_t rank = 0;
};

struct disconnect_worker {
  std::uint32_t rank = 0;
};

/// Score this model on the coordinator's test set, and answer with `evaluated`.
struct evaluate_model {
  committed_model model;
};

struct begin_checkpoint {
  std::uint64_t stamp = 0;
  std::uint64_t step = 0;
};

struct discard_checkpoint {};

/// A checkpoint is a `begin_checkpoint`, the shards' blocks, and then the coordinator's own state.
/// Answer with `checkpoint_written`.
struct write_checkpoint {
  std::variant<begin_checkpoint, state_blocks, coordinator_checkpoint, discard_checkpoint> part;
};

/// The checkpoint is on the disk, unless there is an error.
struct checkpoint_written {
  std::uint64_t stamp = 0;
  std::string error;
};

/// Stop every node. The result is final.
struct end_run {};

/// News for the user that is no failure.
struct notice {
  std::string text;
};

struct run_started {
  bool resumed = false;
  std::uint64_t step = 0;
  seconds elapsed{};
};

struct membership_change {
  std::string node;
  std::uint64_t step = 0;  ///< Of the last commit.
  seconds elapsed{};
  std::string reason;  ///< Why it left. Empty for one that joined.
};

struct node_joined : membership_change {};
struct node_left : membership_change {};

struct run_paused {
  std::uint64_t step = 0;
  std::uint32_t present = 0;
  std::uint32_t quorum = 0;
};

struct checkpoint_taken {
  std::uint64_t step = 0;
};

/// Comes before the plans of the round that it pays for, and must outlast the run.
struct privacy_spent {
  double spending = 0;
  double noise = 0;
};

struct model_scored {
  committed_model model;
};

/// A `round_status` follows each verdict, and a `round_record` each commit.
using run_event =
    std::variant<notice, run_started, node_joined, node_left, run_paused, checkpoint_taken,
                 round_status, round_record, model_scored, privacy_spent>;

using coordinator_action =
    std::variant<to_worker, to_shards, start_shards, start_worker, disconnect_worker,
                 evaluate_model, write_checkpoint, end_run, run_event>;

using action_list = std::vector<coordinator_action>;

}  // namespace covey
