#pragma once

#include <sys/types.h>

#include <array>
#include <cstdio>
#include <map>
#include <memory>
#include <optional>

#include "actors/cluster/job_handle.hpp"
#include "actors/cluster/topology.hpp"
#include "actors/runtime.hpp"
#include "apps/run/script_process.hpp"

namespace covey {

/// The nodes that a job starts from this machine: inline, as processes, or through ssh. They dial
/// the coordinator like any other. None outlives this object, nor this process however it ends.
class local_nodes {
public:
  local_nodes();
  local_nodes(const local_nodes&) = delete;
  local_nodes& operator=(const local_nodes&) = delete;
  ~local_nodes();

  /// `address` is where the job listens.
  void launch(runtime& actors, const topology& cluster, const node_spec& node,
              const endpoint& address);

  void launch_script(const node_spec& node, const script_command& command,
                     const script_place& place);
  std::vector<std::string> running_scripts() const;
  bool runs_scripts() const { return !running_scripts().empty(); }

  /// A process that has died since the last call. Without this, the job would wait for ever for
  /// a node that dies before it has joined.
  std::optional<process_exit> next_exit();

  /// Starts ssh again for each node that lost its connection or its machine, once its pause is
  /// over.
  void restart_due();

  /// Makes the local processes that have been killed due too. False if there are none.
  bool revive();

private:
  struct child {
    node_spec node;
    command_line line;
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> errors{nullptr,
                                                           std::fclose};  ///< ssh's output.
    instant started;
    seconds pause{};  ///< The delay before its last restart; zero if there was none.
    bool is_script = false;
  };

  void start(child next);
  void schedule_restart(child lost);

  std::map<pid_t, child> processes_;
  std::multimap<instant, child> restarts_;
  std::vector<child> killed_;
  /// Every node's standard input. Nothing is written to it, and the nodes exit when it is closed.
  std::array<int, 2> input_pipe_{};
};

}  // namespace covey
