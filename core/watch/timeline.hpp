#pragma once

#include "core/watch/report.hpp"

namespace covey {

/// The timeline of a worker's last inspected round, from time zero: the pull and the forward pass
/// of its first step, directly followed by the backward pass of its last step and the push. Empty
/// if the reports lack one of those passes, or the round was run again.
std::vector<timed_span> measured_exchange(const cluster_report& cluster, const node_report& worker);

/// Joins spans of one kind that lie too close to be told apart in a picture of `columns`.
std::vector<timed_span> coarsened(std::vector<timed_span> spans, std::size_t columns);

}  // namespace covey
