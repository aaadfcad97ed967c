#pragma once

#include <string>
#include <vector>

#include "core/watch/report.hpp"

namespace covey {

/// What `covey inspect` prints: a line for each node, actor and link, safe for a terminal.
std::vector<std::string> cluster_tree(const cluster_report& cluster, bool coloured);

}  // namespace covey
