#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/cluster/node_exit.hpp"
#include "actors/net/endpoint.hpp"
#include "actors/net/socket.hpp"
#include "actors/runtime.hpp"
#include "actors/worker/site_rules.hpp"
#include "core/data/table/options.hpp"
#include "messages/cluster.hpp"

namespace covey {

class offline_trainer;

/// What a node's operator chose. It takes precedence over the job.
struct node_options {
  std::string name;
  std::string data;
  table_dialect dialect;
  std::vector<std::string> allowed;  ///< What else the job may ask it to read.
  std::optional<std::uint32_t> threads;
  std::string state;  ///< The folder under which it may write. Empty: none.
  /// Started by the coordinator on its own machine, so the job's paths are the operator's.
  bool is_coordinators_own = false;
  std::function<void(const std::string&)> announce;  ///< Told the place that the node was given.
  std::shared_ptr<offline_trainer> offline;          ///< Null: its work ends with its connection.
  site_rules rules;
};

/// Starts a node actor on a connection to its coordinator. It runs whatever actor the job asks of
/// it. The future is ready when the node has left.
std::future<node_exit> start_node(runtime& actors, socket_handle connection, node_options options);

}  // namespace covey
