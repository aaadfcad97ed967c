#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "actors/cluster/node_exit.hpp"
#include "actors/runtime.hpp"
#include "core/script/protocol.hpp"
#include "core/sync/worker/session.hpp"
#include "core/sync/worker/staged_store.hpp"
#include "messages/cluster.hpp"

namespace covey {

class worker_client;

struct join_options {
  std::string address;  ///< HOST:PORT
  std::string name;
  std::optional<std::uint32_t> rank;  ///< The place that it was offered.
  std::string tls;                    ///< The node's folder. Empty: plain text.
  /// Where it saves its state. Unset for a script that the coordinator started.
  std::optional<std::string> state;
  bool only_asks = false;  ///< For the place that it would get, without taking it.
  /// Its process ends with its script, so the job may wait for that, and for its last figures.
  bool lingers = false;
  std::function<void(const std::string&)> warn;
  /// Called a few times a second during every wait. It may throw to give the wait up.
  std::function<void()> poll = [] {};
};

/// A worker whose model and loop are its caller's. It has a runtime of its own, whose threads never
/// call the caller. One thread at a time may use it. If the job refuses this worker, fails or is
/// lost, a call throws, with `input_error` for what the user must put right.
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

  /// The steps that the job has taken, those before this worker joined too.
  std::uint64_t job_step() const {
    return session_ ? session_->step() - (session_->in_step() ? 1 : 0) : 0;
  }

private:
  bool begin_step();
  void note_pace();
  /// The inbox has closed. Throws if that was no normal end.
  void check_end();

  join_options options_;
  std::unique_ptr<runtime> actors_;
  std::shared_ptr<worker_client> client_;
  std::shared_future<node_exit> exit_;
  script_report report_;
  std::optional<staged_store> store_;
  std::optional<session> session_;
  std::uint64_t steps_ = 0;
  bool left_ = false;
  std::optional<std::size_t> lowest_pushed_;  ///< Of the layers, in this backward pass.
};

}  // namespace covey
