#pragma once

#include <future>
#include <memory>
#include <optional>
#include <thread>

#include "actors/worker/script_connection.hpp"
#include "core/sync/worker/session.hpp"
#include "core/sync/worker/staged_store.hpp"

namespace covey {

/// A worker whose model and loop are its caller's. It has a runtime of its own, whose threads never
/// call the caller. One thread at a time may use it. If the job refuses this worker, fails or is
/// lost, a call throws, with `input_error` for what the user must put right. Under `auto`, one that
/// has joined by itself first trains on and dials again, for as long as the job allows.
class script_worker {
public:
  /// Joins the job, and waits for its assignment. A coordinator that is not up yet gets ten
  /// minutes.
  explicit script_worker(join_options options);
  ~script_worker();

  const worker_assignment& task() const;

  /// Waits until the job has agreed on this model. Returns the job's constants if they differ from
  /// these. `report` need not name the two files.
  std::shared_ptr<const std::string> introduce(script_report report,
                                               std::span<const std::byte> weights,
                                               std::span<const std::byte> constants);

  /// Waits for the first round, and brings the weights up to date. Both arguments must outlive
  /// this. Here and below, false means that the run is over.
  bool start(staged_tensors& tensors, std::span<float> staging);

  /// The weights have taken a step.
  bool step();

  // Where gradients are averaged.

  /// The gradients of this layer and all after it are final, and may leave.
  void push_gradients(std::size_t layer);
  gradient_outcome average_gradients();

  /// False if the job is no longer there to take them.
  bool log(std::vector<named_figure> figures) const;

  /// Hands in the rest, and waits for the end of the run.
  void finish();

  /// Leaves the job. Unless the run is over, the job reports this reason. Never throws.
  void leave(const std::string& reason);

  /// The steps that this worker has taken, and those of the job before it joined.
  std::uint64_t job_step() const {
    return session_ ? session_->steps_done() : offline_ ? offline_->position.own_step : 0;
  }

  bool holds_old_checkpoint() const { return session_ && session_->holds_old_checkpoint(); }

private:
  /// A connection that has been made again, and the run's length that it was told.
  using rejoined = std::pair<std::unique_ptr<script_connection>, std::uint64_t>;

  struct outage {
    offline_position position;
    std::future<rejoined> connection;
    std::jthread dialler;
  };

  void open_session(std::uint64_t total_steps);
  bool begin_step();
  bool go_offline();
  rejoined rejoin(const worker_assignment& task, instant deadline,
                  const std::stop_token& stop) const;
  void await_coordinator(bool may_step);
  void note_pace();

  join_options options_;
  std::unique_ptr<runtime> actors_;
  std::unique_ptr<script_connection> connection_;
  script_report report_;
  std::vector<std::byte> constants_;  ///< Kept where a resumed coordinator may ask for them.
  std::optional<staged_store> store_;
  std::unique_ptr<session> session_;  ///< Null while offline.
  std::uint64_t total_steps_ = 0;
  std::uint64_t steps_ = 0;
  bool left_ = false;
  std::optional<std::size_t> lowest_pushed_;  ///< Of the layers, in this backward pass.
  std::optional<outage> offline_;
};

}  // namespace covey
