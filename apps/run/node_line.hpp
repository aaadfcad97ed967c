#pragma once

#include <string>
#include <vector>

#include "actors/cluster/topology.hpp"

// The command lines that start a job's nodes.

namespace covey {

using command_line = std::vector<std::string>;

/// For a process on this machine. `address` is where the job listens.
command_line local_line(const topology& cluster, const node_spec& node, const endpoint& address);

/// Runs the user's `ssh`.
command_line ssh_line(const topology& cluster, const node_spec& node, const endpoint& address);

/// The command to type on a node that is started by hand.
std::string join_line(const topology& cluster, const node_spec& node, const endpoint& address);

/// The `covey inspect` command for a user on this machine.
std::string inspection_line(const topology& cluster, const endpoint& address);

/// The address, with loopback in place of a wildcard.
endpoint from_this_machine(endpoint address);

}  // namespace covey
