#pragma once

#include "actors/net/endpoint.hpp"
#include "actors/runtime.hpp"
#include "core/watch/report.hpp"

namespace covey {

/// Asks the job whose coordinator is at `address` about all its nodes. Throws `input_error` if it
/// is refused, and another error if there is no answer.
cluster_report inspect_cluster(runtime& actors, const endpoint& address);

}  // namespace covey
