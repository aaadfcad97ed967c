#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "actors/net/endpoint.hpp"
#include "actors/net/link_policy.hpp"
#include "core/data/table/options.hpp"
#include "messages/cluster.hpp"

namespace covey {

/// Long enough for a site whose operator comes in the next morning.
inline constexpr seconds default_max_wait = std::chrono::hours(24);

enum class launch_kind : std::uint8_t { in_process, process, join, ssh };
enum class node_role : std::uint8_t { worker, shard };

struct node_spec {
  std::string name;
  bool named = true;  ///< False where the name was made up, so that anyone may take the place.
  launch_kind launch = launch_kind::process;
  node_role role = node_role::worker;
  std::string data;       ///< Its own, in place of a share of the job's.
  std::string test;       ///< In place of a part of `data`.
  table_dialect dialect;  ///< Where it differs from the job's.
  std::uint32_t threads = 1;
  double slowdown = 1;
  std::optional<double> bytes_per_second;
  std::optional<std::uint64_t> memory;  ///< Resident bytes.

  // For a node on another machine, whose paths these are.
  std::string host;     ///< As ssh knows it.
  std::string program;  ///< Empty: look for it.
  std::string tls;
  std::vector<std::string> reads;  ///< What the job will ask of it, for its launch line to allow.

  // For pipelines.
  std::vector<std::string> pins;           ///< The layers that must run here.
  std::optional<double> flops_per_second;  ///< Describes a device that is not at hand.
  bool listens = true;

  bool is_remote() const { return launch == launch_kind::join || launch == launch_kind::ssh; }
};

/// Holds for both directions, unless the other one is listed too.
struct pair_spec {
  std::string from;
  std::string to;
  std::optional<double> bytes_per_second;
  std::optional<seconds> latency;
};

/// The nodes of a job, and the network that is emulated between them.
struct topology {
  std::vector<node_spec> nodes;
  endpoint listen;
  std::optional<endpoint> address;  ///< What other machines dial, where that is not `listen`.
  std::shared_ptr<const credentials> tls;  ///< The coordinator's. Null: plain text.
  seconds timeout = default_timeout;       ///< A peer that is silent for this long is given up.
  seconds max_wait = default_max_wait;     ///< For anything else that the job cannot do without.
  std::optional<std::uint32_t> quorum;
  std::optional<double> bytes_per_second;  ///< Of each interface that has no rate of its own.
  seconds latency{};
  std::vector<pair_spec> pairs;

  /// For the end at `node` of its link to `peer`.
  link_limits limits(std::string_view node, std::string_view peer) const;

  /// How long a node that the job starts itself may take to connect.
  seconds time_to_launch() const;

  bool limits_links() const;
  /// Links or devices.
  bool emulated() const;
  std::uint32_t count(node_role role) const;
};

}  // namespace covey
