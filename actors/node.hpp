#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>

#include "actors/net/endpoint.hpp"
#include "actors/net/socket.hpp"
#include "actors/runtime.hpp"
#include "messages/cluster.hpp"

namespace covey {

/// What a node's operator chose. It takes precedence over the job.
struct node_options {
  std::string name;
  std::string data;
  std::optional<std::uint32_t> threads;
  std::function<void(const std::string&)> announce;  ///< Told the place that the node was given.
};

/// Starts a node actor on a connection to its coordinator. It runs whatever actor the job asks of
/// it. The future is ready when the node has left, and holds the reason if that was not in peace.
std::future<std::optional<failure>> start_node(runtime& actors, socket_handle connection,
                                               node_options options);

}  // namespace covey
