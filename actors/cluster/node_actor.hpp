#pragma once

#include <atomic>
#include <functional>
#include <future>

#include "actors/cluster/node_exit.hpp"
#include "actors/shell.hpp"

namespace covey {

/// What a node's role is started with. It sends on `coordinator` directly, except for its last
/// message, which goes through `parent`.
struct node_context {
  caf::actor_system& system;
  registry_ptr registry;
  link coordinator;
  parent_actor parent;
  /// The coordinator has said so. If it does, then before `stop`.
  std::shared_ptr<const std::atomic<bool>> run_failed;
};

struct node_role_actor {
  std::string name;  ///< Of the place that it has been assigned.
  link_owner actor;
  bool keeps_cells = false;  ///< Its errors reach the coordinator without values of its data.
};

/// Throws for a message that is no assignment, or one that this node cannot take.
using role_starter = std::function<node_role_actor(const node_context&, message& assignment)>;

/// Starts a node actor on a connection to its coordinator. It introduces itself, starts the role
/// that it is assigned, and passes later messages to that. The future is ready when the node has
/// left.
std::future<node_exit> spawn_node(caf::actor_system& system, socket_handle connection,
                                  hello introduction, role_starter start_role);

}  // namespace covey
