#pragma once

#include <functional>

#include "core/sync/coordinator/coordinator_state.hpp"
#include "core/sync/worker/session.hpp"

namespace covey {

/// What the coordinator and the shards receive from a worker.
using worker_message =
    std::variant<monitor_states, round_report, worker_score, unmask_reply, update_blocks>;

struct in_process_worker {
  parameter_store* store = nullptr;
  session_options options;
  /// Takes steps for as long as it likes. The session is finished for it afterwards.
  std::function<void(session&)> train;
  /// Sees each message on the worker's thread. With false, the worker is lost instead.
  std::function<bool(const worker_message&)> on_send;
};

/// Runs a job with no actors and no network: each worker on a thread of its own, and the
/// coordinator and the shards on whichever thread has a message for them. It takes no checkpoints.
/// Returns the last commit's figures, and leaves its weights in every store. If a worker throws,
/// the run ends and this throws the same message.
committed_model train_in_process(const coordinator_settings& settings, const model_setup& model,
                                 std::vector<float> initial,
                                 const std::vector<in_process_worker>& workers);

}  // namespace covey
