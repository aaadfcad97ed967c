#pragma once

#include "apps/run/script_process.hpp"

namespace covey {

/// Asks the coordinator at `place.address` for a place, runs the command in it, and returns the
/// command's exit status. `place` has what the node's operator chose.
int run_script_node(const command_line& command, script_place place);

}  // namespace covey
