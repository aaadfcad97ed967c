#pragma once

#include <chrono>
#include <functional>

#include "actors/net/socket.hpp"
#include "actors/runtime.hpp"
#include "actors/topology.hpp"
#include "apps/run/local_nodes.hpp"

namespace covey {

/// What a command does when something happens to its run. All are called on the command's thread.
struct supervision {
  /// Waits at most that long for the run's end, and says whether it has come.
  std::function<bool(std::chrono::milliseconds)> ended;
  std::function<void()> interrupted;  ///< By the first signal. A second ends the process.
  std::function<void(failure)> cannot_launch;
  std::function<void(failure)> casualty;  ///< A node that this command started has died.
};

/// The side of a job that every command shares: its port, its actor system, and its nodes.
class launcher {
public:
  /// Opens the port, and from then on catches signals. Throws `input_error`.
  explicit launcher(topology cluster);

  runtime& actors() { return actors_; }

  /// What the user types to inspect the job.
  std::string inspect_line() const { return inspection_line(cluster_, address_); }

  /// For the actor that runs the job. Call it once, before `supervise`.
  socket_handle take_listener() { return std::move(listener_); }

  /// Starts the nodes, says how to start the others, and returns when the run has ended.
  void supervise(const supervision& run);

private:
  topology cluster_;
  socket_handle listener_;
  endpoint address_;
  runtime actors_;
  local_nodes nodes_;
};

/// The exit status of a command that a signal has ended.
int interrupt_status();

}  // namespace covey
