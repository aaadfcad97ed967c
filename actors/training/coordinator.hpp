#pragma once

#include "actors/inspection/inspector.hpp"
#include "actors/training/checkpointer.hpp"
#include "actors/training/evaluator.hpp"
#include "actors/training/roster.hpp"
#include "core/sync/coordinator/score_poll.hpp"

namespace covey {

struct coordinator_tick {};

struct abort_request {
  std::optional<failure> cause;
};

/// A process that was launched for the job has died.
struct casualty_report {
  failure cause;
};

}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::coordinator_tick)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::abort_request)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::casualty_report)

namespace covey {

using coordinator_actor = link_owner::extend_with<evaluation_client, archive_client>::extend<
    caf::reacts_to<coordinator_tick>, caf::reacts_to<abort_request>,
    caf::reacts_to<casualty_report>>;

/// The state of the coordinator's actor. Its jobs have a file each: opening.cpp, membership.cpp,
/// scores.cpp, display.cpp and ending.cpp, with the rounds in coordinator.cpp.
class coordinator {
public:
  /// A shard as a sender. The one on this node has no seat.
  struct shard_at {
    std::uint32_t index = 0;
    seat* place = nullptr;
  };

  coordinator(coordinator_actor::pointer self, training_job job, run_observer& observer,
              cluster_inspector inspector, std::promise<run_outcome> outcome);

  const std::shared_ptr<actor_gauge>& gauge() const { return gauge_; }

  void handle(received& mail);
  void handle(const link_lost& loss);
  void handle(upward& news);
  void handle(evaluated& answer);
  void handle(const archived& answer);
  void handle(coordinator_tick);
  void handle(const abort_request& request) {
    guarded(nullptr, [&] { end_early(request.cause); });
  }
  void handle(const casualty_report& report);

  void on(seat& worker, data_report& report);
  void on(seat& worker, const worker_score& answer) { poll_.on_score(worker.index, answer); }
  void on(seat& worker, const worker_ready& ready);
  void on(seat& worker, const monitor_states& states);
  void on(seat& worker, const round_report& report);
  void on(seat& worker, update_blocks& update);
  void on(seat& worker, schedule_change& change);
  void on(seat& worker, const state_saved& answer) {
    if (checkpoints_) checkpoints_->on(worker, answer);
  }
  void on(seat& worker, const shard_lost& loss);
  void on(seat& worker, const failure& cause);
  void on(seat& node, const stop_reply& parting);

  void on(shard_at shard, shard_listening ready);
  void on(shard_at shard, shard_ready);
  void on(shard_at shard, const shard_folded& folded);
  void on(shard_at shard, const rejection& fault);
  void on(shard_at shard, const snapshot_blocks& run);
  void on(shard_at shard, state_blocks& run) {
    if (checkpoints_) checkpoints_->on(shard.index, std::move(run));
  }
  void on(shard_at shard, const failure& cause);
  void on(shard_at shard, const stop_reply& parting);

private:
  enum class phase : std::uint8_t {
    gathering,  ///< Nodes join, agree on a model, and workers build it.
    opening,    ///< Servers open their ports, and shards take back their state.
    training,
    scoring,  ///< Nothing more is committed. The last model awaits its score and its checkpoint.
    parting,
  };

  /// Runs a handler, and then whatever it has made possible. `from` is to blame for nonsense.
  void guarded(seat* from, const std::function<void()>& handler);
  void advance();

  // The beginning.
  void agree_on_model();
  void send_model(const seat& node);
  void open_shards();
  void start_training();

  // Rounds.
  void commit();
  void send_plans();
  void tell_shard(std::uint32_t shard, message content);
  void tell_shards(const message& content);
  void forward(const seat& worker, message content);
  void begin_checkpoint();
  seconds elapsed() const { return now() - started_; }
  bool out_of_time() const { return job_.stop.time && elapsed() >= *job_.stop.time; }

  // Scores.
  bool expect_score();
  void request_last_score();
  void record(evaluated answer);

  // Membership.
  void greet(const link& from, const hello& greeting);
  void assign(seat& worker);
  bool gathered();
  void induct(seat& worker);
  void vacate(seat& worker);
  void drop(seat& worker, const std::string& reason);
  void drop_stranded();
  void follow(round_change change);
  void lose_server(seat& server, const std::string& reason);

  // For inspectors.
  void display();
  std::string awaited();

  // The end.
  void end_early(const std::optional<failure>& cause);
  void stop_training(run_end end);
  void part();
  void send_stop(seat& node);
  void see_off();
  void finish();

  coordinator_actor::pointer self_;
  training_job job_;
  run_observer& observer_;
  std::promise<run_outcome> promise_;
  cluster_inspector inspector_;
  registry_ptr registry_ = inspector_.registry();
  std::shared_ptr<actor_gauge> gauge_ = registry_->add_actor("coordinator");
  roster roster_;
  std::optional<agreed_model> model_;
  std::optional<scorekeeper>
      scores_;  ///< Made with the model, as are the checkpointer and evaluator.
  score_poll poll_;
  std::unique_ptr<round_keeper> rounds_;
  std::shared_ptr<std::atomic<bool>> cancelled_ = std::make_shared<std::atomic<bool>>();
  evaluator_actor evaluator_;  ///< Null where the workers score the models.
  archivist_actor archivist_;
  std::optional<checkpointer> checkpoints_;
  link_owner shard_;
  std::size_t heard_bytes_ = 0;  ///< Of the message in hand.
  std::map<std::uint32_t, payload> shard_traffic_;
  time_account time_;

  phase phase_ = phase::gathering;
  instant started_ = now();  ///< Of the gathering, and then of the training.
  instant parting_deadline_;
  bool launch_failed_ = false;
  std::uint32_t unready_shards_ = 0;
  std::string initial_hash_;
  committed_model committed_;  ///< Its traffic is what the shards have not counted.
  run_outcome outcome_;
  bool servers_stopped_ = false;
  bool finished_ = false;
};

}  // namespace covey
