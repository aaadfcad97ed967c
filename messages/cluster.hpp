#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/sync/manifest.hpp"
#include "core/sync/protocol.hpp"
#include "core/sync/settings.hpp"
#include "core/train/setup.hpp"
#include "core/units.hpp"

// The messages with which nodes join a run and leave it. A `failure` comes from a node that cannot
// go on, or from the coordinator, to say why the run ended.

namespace covey {

/// The versions of the protocol that this build speaks. docs/protocol.md says what each adds.
inline constexpr std::uint32_t oldest_protocol = 1;
inline constexpr std::uint32_t newest_protocol = 2;

/// Ranks are below this.
inline constexpr std::uint32_t max_workers = 4096;

/// The emulation at one end of a link, and who is at the other. A rate of zero is no limit.
struct link_limits {
  double interface_bytes_per_second = 0;  ///< Shared by the node's links, in each direction.
  double send_bytes_per_second = 0;       ///< The slowest part of the way to the peer.
  seconds receive_latency{};
  std::string peer;
};

struct hello {
  /// Sent as the oldest, which covey 0.1.0 insists on. The link that receives it puts in the
  /// version that the two ends agreed on.
  std::uint32_t protocol = oldest_protocol;
  std::string version;
  std::string name;     ///< Empty: any free place will do.
  std::string machine;  ///< Equal for nodes under one kernel.
  bool has_data = false;
  bool runs_script = false;
  bool only_asks = false;  ///< For the assignment that it would get. The place stays free.
  std::optional<std::uint32_t> rank;  ///< That it was given then.
};

struct refusal {
  std::string reason;
};

struct worker_assignment {
  std::string name;
  std::uint32_t rank = 0;
  training_settings settings;
  data_assignment data;
  std::uint32_t threads = 1;
  double slowdown = 1;
  link_limits to_coordinator;
  std::string state_folder;   ///< A node that joined by itself puts its own here. May be empty.
  std::uint64_t run = 0;      ///< Tells the states of different runs apart.
  std::uint64_t restore = 0;  ///< The stamp of the state to load, or zero.
  std::uint32_t workers = 0;  ///< That the job lists.
};

struct shard_assignment {
  std::string name;
  std::uint32_t shard = 0;
  training_settings settings;
  std::string listen_host;  ///< Empty: the address from which it reached the coordinator.
  link_limits to_coordinator;
  std::vector<link_limits> to_workers;  ///< By rank.
  std::uint64_t first_round = 0;
  bool restores = false;    ///< A checkpoint follows, in place of the initial weights.
  model_manifest manifest;  ///< Empty under protocol 1, where a `model_assignment` follows.
};

struct shard_listening {
  std::uint16_t port = 0;
};

struct shard_address {
  std::string host;  ///< Empty: the host at which the worker reached the coordinator.
  std::uint16_t port = 0;
  link_limits limits;
};

/// Shard 0 is on the coordinator's node, so `shards` starts at shard 1.
struct run_start {
  std::uint64_t total_steps = 0;
  std::vector<shard_address> shards;
  std::uint32_t incarnation = 0;
};

/// A worker's first message to a shard.
struct attach {
  std::uint32_t rank = 0;
  std::uint32_t incarnation = 0;
};

struct stop {};

/// Comes before `stop` from a job that was only checked: the node is to wait for the real one.
struct stand_by {};

/// A node's answer to `stop`, after which the coordinator hangs up.
struct stop_reply {
  seconds step{};                ///< A worker's median.
  std::uint64_t peer_bytes = 0;  ///< Both ways on a worker's links to other shards.
  seconds predicted_step{};      ///< Zero if its scheduler never had the figures.
  seconds planning_time{};       ///< CPU time spent on profiles and plans.
  std::uint64_t steps = 0;       ///< That a worker has taken.
};

}  // namespace covey
