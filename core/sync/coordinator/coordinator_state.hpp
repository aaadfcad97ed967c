#pragma once

#include <functional>
#include <utility>

#include "core/error.hpp"
#include "core/sync/coordinator/checkpoint_tracker.hpp"
#include "core/sync/coordinator/outlier_list.hpp"
#include "core/sync/coordinator/ruin_check.hpp"
#include "core/sync/coordinator/time_account.hpp"
#include "core/sync/coordinator/worker_scores.hpp"
#include "core/sync/coordinator/worker_table.hpp"
#include "core/sync/manifest.hpp"

namespace covey {

struct coordinator_settings {
  training_settings training;
  round_rules rounds;
  stop_rules stop;
  std::optional<std::uint64_t> checkpoint_every;  ///< Steps. Unset: no checkpoints.
  /// How long a silent node is waited for.
  seconds timeout{10};
  std::optional<coordinator_checkpoint> resumed;
  /// How long a resumed run waits for the workers that it had, if that is more than the timeout.
  seconds time_to_return{};
  /// How long it waits for the workers that it starts itself.
  seconds time_to_launch = seconds::max();
  /// It may be more than the checkpoint knows of.
  privacy_spent spent_before;
};

/// Who scores the committed models.
enum class scorer : std::uint8_t { none, workers, coordinator };

/// The model that a run starts from, without its weights, which only the shards get.
struct model_setup {
  model_manifest manifest;
  std::string hash;  ///< Of the initial weights. Empty: every worker is sent them.
  std::vector<float> statistics;
  scorer scored_by = scorer::none;
};

/// Over the links to all nodes.
struct link_totals {
  seconds round_trip{};  ///< The longest to a worker. Zero where latency is to be ignored.
  std::uint64_t wire_bytes = 0;
  bool loopback = false;  ///< No worker's link leaves this machine, and none is emulated.
};

enum class run_end : std::uint8_t { target, steps, time, interrupt, failure, patience, privacy };

struct run_result {
  run_end end = run_end::steps;
  std::optional<failure> cause;
  std::optional<committed_model> result;  ///< Missing if the run ended before it had a sound model.
  time_split time;
  /// If that was the cause. The caller may then resume the run with another.
  std::optional<node_left> lost_shard;
  std::optional<committed_model> best;
  privacy_spent privacy;
  std::vector<std::string> left_out;  ///< The workers that have sent outliers.
};

/// Every decision of a training run's coordinator, as one value: it refers to nothing outside
/// itself, sends nothing and reads no clock. For each message its owner calls `set_time`, the
/// message's function and `advance`, and then carries out `take_actions` in order.
///
/// A `protocol_error` from `on_worker` or `on_shard` is the sender's fault; pass it back as that
/// sender's `failure`. Messages of a past round or epoch are dropped.
///
/// coordinator_rounds.cpp has the way from start to end, and coordinator_faults.cpp the rest.
class coordinator_state {
public:
  enum class phase : std::uint8_t {
    joining,  ///< Nodes join, and workers build the model.
    loading,  ///< Shards load their starting state.
    training,
    scoring,  ///< Nothing more is committed. The last model awaits its score and its checkpoint.
    ended,
  };

  coordinator_state(coordinator_settings settings, worker_table workers, instant time);

  void set_time(instant time);
  void set_model(model_setup model);
  void count_file_bytes(std::uint64_t bytes) { committed_.file_bytes += bytes; }

  /// `rank` may be the next new one.
  void connect_worker(std::uint32_t rank, const std::string& name, bool local);
  void connect_shard() { ++connected_shards_; }

  void on_worker(std::uint32_t rank, const worker_ready& ready);
  void on_worker(std::uint32_t rank, const monitor_states& states);
  void on_worker(std::uint32_t rank, const round_report& report);
  void on_worker(std::uint32_t rank, const worker_score& answer);
  void on_worker(std::uint32_t rank, const unmask_reply& answer);
  void on_worker(std::uint32_t rank, const state_saved& answer);
  void on_worker(std::uint32_t rank, const shard_lost& loss);
  void on_worker(std::uint32_t rank, const failure& cause);

  void on_shard(std::uint32_t shard, shard_ready);
  void on_shard(std::uint32_t shard, const shard_folded& folded);
  void on_shard(std::uint32_t shard, const snapshot_blocks& blocks);
  void on_shard(std::uint32_t shard, state_blocks blocks);
  void on_shard(std::uint32_t shard, const rejection& fault);

  void on_evaluated(evaluated answer);
  void on_checkpoint(const checkpoint_written& answer);

  /// Its link is gone.
  void lose_worker(std::uint32_t rank, const std::string& reason);
  void lose_shard(const std::string& name, const std::string& reason);
  /// A process that was launched for the job has died.
  void on_process_exit(const failure& cause);

  /// Ends the run on its last committed model: as an interrupt, or with a cause as a failure.
  void abort(const std::optional<failure>& cause);
  /// Ends the run after the round under way, for that reason. An interrupt waits for the timeout at
  /// most.
  void wind_down(run_end reason);
  /// Ends it without waiting for the shards, of which one may be gone.
  void fail_now(const failure& cause);

  /// Call several times a second, for deadlines.
  void tick();

  /// Does whatever the last call has made possible. `links` is asked only to open a round.
  void advance(const std::function<link_totals()>& links);
  action_list take_actions() { return std::exchange(actions_, {}); }

  phase current_phase() const { return phase_; }
  const std::vector<worker_entry>& workers() const { return workers_.entries; }
  std::uint32_t quorum() const { return workers_.quorum; }
  /// Those that take part, and have not finished.
  std::uint32_t active_workers() const { return rounds_ ? rounds_->active() : workers().size(); }
  /// Unset before training.
  const owned_policy& rounds() const { return rounds_; }
  seconds elapsed() const { return now_ - started_; }

  /// The last commit, with the traffic so far, and without the model.
  committed_model progress() const;

  /// What a later state needs, beside the shards' arrays, to go on from the last commit.
  coordinator_checkpoint save() const;
  run_result result() const;

private:
  bool can_start() const;
  owned_policy make_rounds(const link_totals& links) const;
  void start_training(const link_totals& links);
  void send_verdict();
  void commit(const link_totals& links);
  void send_plans();
  bool expect_score();
  void stop_training(run_end end);
  void end();
  bool scored_by(scorer who) const { return model_->scored_by == who; }
  bool out_of_time() const { return settings_.stop.time && elapsed() >= *settings_.stop.time; }

  void admit(std::uint32_t rank);
  void follow_deferred_changes();
  void disconnect(std::uint32_t rank);
  void follow(round_change change);
  membership_change change_of(const std::string& node, const std::string& reason = "") const {
    return {node, committed_.step, elapsed(), reason};
  }

  coordinator_settings settings_;
  worker_table workers_;
  std::uint32_t connected_shards_ = 1;  ///< The first is on the coordinator's node.
  std::uint32_t ready_shards_ = 0;
  std::map<std::uint32_t, payload> shard_traffic_;

  std::optional<model_setup> model_;
  std::optional<evaluation_tracker> scores_;  ///< Made with the model, as is the next.
  std::optional<checkpoint_tracker> checkpoints_;
  worker_scores worker_scores_;
  ruin_check ruin_;
  outlier_list outliers_;
  // The ranks that have left, and those that have become ready, while a round was being unmasked.
  std::vector<std::uint32_t> departures_;
  std::vector<std::uint32_t> arrivals_;
  owned_policy rounds_;
  time_account time_;

  phase phase_ = phase::joining;
  instant now_;
  instant started_;            ///< Of the joining, and then of the training.
  committed_model committed_;  ///< Its traffic is what the shards have not counted.
  run_result result_;
  std::optional<run_end> winding_down_;
  instant interrupt_deadline_;
  action_list actions_;
};

}  // namespace covey
