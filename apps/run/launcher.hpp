#pragma once

#include <chrono>
#include <functional>

#include "actors/cluster/job_handle.hpp"
#include "actors/cluster/topology.hpp"
#include "actors/runtime.hpp"
#include "apps/process.hpp"
#include "apps/run/local_nodes.hpp"

namespace covey {

/// Owns what every kind of job needs: its port, its actor system, and its nodes.
class launcher {
public:
  /// Opens the port, and from then on catches signals. Throws `input_error`.
  explicit launcher(topology cluster, script_command script = {});

  caf::actor_system& system() { return actors_.system(); }
  std::uint16_t port() const { return address_.port; }

  /// What the user types to inspect the job.
  std::string inspect_line() const { return inspection_line(cluster_, address_); }

  /// For the actor that runs the job. Call it once, before `run`.
  link_opener take_listener() { return accept_from(std::move(listener_)); }

  /// Starts the nodes, says how to start the others, and waits for the job's end. The first signal
  /// calls `interrupted` and aborts the job. A second Ctrl-C ends the process.
  template <class Outcome>
  Outcome run(
      job_handle<Outcome> job, const std::function<void()>& interrupted = [] {}) {
    supervise(job, interrupted, [&](std::chrono::milliseconds time) {
      return job.outcome.wait_for(time) == std::future_status::ready;
    });
    return job.outcome.get();
  }

  /// Scripts may go on after their job, to save or to score. After a failure or a signal they are
  /// interrupted instead.
  void await_scripts(bool failed);

private:
  void supervise(const job_control& job, const std::function<void()>& interrupted,
                 const std::function<bool(std::chrono::milliseconds)>& ends_within);

  topology cluster_;
  script_command script_;
  socket_handle listener_;
  endpoint address_;
  runtime actors_;
  local_nodes nodes_;
};

}  // namespace covey
