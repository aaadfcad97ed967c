#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace covey {

/// A node of the graph as ONNX Runtime optimised it.
struct node_time {
  std::string name;
  std::string type;
  seconds time{};
};

/// Reads ONNX Runtime's profile: the nodes in the order in which they ran, each with its shortest
/// time. A subgraph counts in its node. Empty if the file cannot be understood.
std::vector<node_time> read_node_times(const std::filesystem::path& profile);

}  // namespace covey
