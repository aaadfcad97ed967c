#pragma once

#include <cstddef>
#include <memory>

#include "core/engine/learner.hpp"
#include "core/graph/graph.hpp"

namespace covey {

/// A learner that runs `model` on the CPU under softmax cross-entropy, with every parameter zero.
/// It keeps no reference to `model`, and learners on different threads do not affect each other.
///
/// - Results repeat bit for bit on the same type of CPU with the same `threads`.
/// - The loss is NaN if any parameter is not finite.
/// - Denormal numbers count as zero in the learner's own arithmetic, but not in hooks.
/// - A batch of the wrong size, or a label that is no class, throws `std::invalid_argument`.
///
/// Throws `input_error` for a graph that it cannot train, or a batch size or thread count below 1.
std::unique_ptr<learner> make_learner(const graph& model, std::size_t batch_size, int threads);

}  // namespace covey
