#pragma once

#include <functional>
#include <future>
#include <optional>
#include <string>

#include <atomic>
#include <memory>
#include "actors/net/socket.hpp"
#include "core/error.hpp"

namespace caf {
class actor;
}  // namespace caf

// A running job as the program sees it, with no actor type in sight.

namespace covey {

/// A process that was launched for the job has died.
struct process_exit {
  std::string node;
  failure cause;   ///< Its reason names the node.
  int status = 1;  ///< Zero only for a script, whose end is always reported.
};

/// Connects a job's actor and its inspector to the links that nodes will open.
using link_opener = std::function<void(const caf::actor& job, const caf::actor& inspector)>;

/// Accepts those links from a socket.
link_opener accept_from(socket_handle listener);

struct job_control {
  /// Ends the job in order: as an interrupt, or with a cause as a failure.
  std::function<void(std::optional<failure>)> abort;
  std::function<void(process_exit)> report_exit;
  /// The job sets it to have its dead processes started again, and the launcher clears it.
  std::shared_ptr<std::atomic<bool>> wants_restarts = std::make_shared<std::atomic<bool>>();
};

template <class Outcome>
struct job_handle : job_control {
  std::future<Outcome> outcome;
};

}  // namespace covey
