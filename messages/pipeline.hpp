#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/pipeline/protocol.hpp"
#include "messages/cluster.hpp"

// What nodes say to set a pipeline up. Stations are named by their numbers.

namespace covey {

struct station_assignment {
  std::string name;
  std::uint32_t index = 0;
  std::uint64_t run = 0;  ///< Tells this run's stations from others that answer at their addresses.
  std::uint32_t threads = 1;
  double slowdown = 1;
  bool listens = true;
  std::string listen_host;          ///< Empty: the address from which it reached the coordinator.
  std::vector<link_limits> limits;  ///< To each node, the hub first.
  /// Only for the source. Without `sources`, it reads what its operator named.
  input_settings input;
  std::vector<tensor_spec> model_inputs;  ///< Empty for every other station.
};

struct station_ready {
  std::uint16_t port = 0;  ///< Zero if it does not listen.
};

struct peer_address {
  std::uint32_t index = 0;
  std::string host;  ///< Empty: the host at which the station reached the coordinator.
  std::uint16_t port = 0;
};

struct dial_order {
  std::vector<peer_address> peers;
};

/// The first message in each direction between two stations.
struct peer_greeting {
  std::uint64_t run = 0;
  std::uint32_t index = 0;
};

struct peers_reached {
  std::vector<std::uint32_t> peers;
};

struct peer_lost {
  std::uint32_t peer = 0;
};

/// Measure the link to this node.
struct gauge_order {
  std::uint32_t peer = 0;
};

/// One of a burst.
struct gauge_part {
  bool last = false;
  shared_bytes bytes;
};

/// The receiver's answer to a burst: what came after its first part, and how long that took.
struct gauge_reading {
  std::uint64_t bytes = 0;
  seconds time{};
};

struct link_figure {
  std::uint32_t peer = 0;
  double bytes_per_second = 0;
  seconds round_trip{};
};

struct probe_order {
  file_id probe;
  std::uint64_t memory = 0;  ///< Zero is no limit.
  bool is_decoder = false;   ///< The probe is a language model's.
};

/// The answer to a language model's probe.
struct decoder_timings : layer_timings {};

/// Asks for the part that begins at `offset`.
struct file_request {
  std::string sha256;
  std::uint64_t offset = 0;
};

struct file_part {
  std::string sha256;
  std::uint64_t offset = 0;
  shared_bytes bytes;
};

using pipeline_message =
    std::variant<station_assignment, station_ready, dial_order, peer_greeting, peers_reached,
                 peer_lost, gauge_order, gauge_part, gauge_reading, link_figure, probe_order,
                 layer_timings, file_request, file_part, station_order, stages_loaded, admission,
                 item_notice, input_end, tensor_part, item_failure, pace_report, link_usage,
                 decoder_timings>;

}  // namespace covey
