#pragma once

#include <cstddef>
#include <memory>

#include "core/engine/learner.hpp"
#include "core/graph/graph.hpp"

namespace covey {

/// Whether the CPU multiplies in bf16 itself: with AVX-512 BF16, or AMX.
bool has_bf16();

/// A learner that runs `model` on the CPU, under mean squared error for regression and otherwise
/// softmax cross-entropy. Its parameters start as zeros, its statistics as `initial_statistics`.
/// It keeps no reference to `model`, and learners on different threads do not affect each other.
///
/// - Results repeat bit for bit on the same type of CPU with the same `threads`.
/// - `step` computes in `model.precision`, or in fp32 unless `has_bf16`. `evaluate` always
///   computes in fp32, so that a score is that of the exported model.
/// - The loss is NaN if any parameter is not finite.
/// - Denormal numbers count as zero in the learner's own arithmetic, but not in hooks.
/// - A batch of the wrong size, a label that is no class, or a token that an embedding does not
///   have, throws `std::invalid_argument`.
///
/// Throws `input_error` for a graph that it cannot train, or a batch size or thread count below 1.
std::unique_ptr<learner> make_learner(const graph& model, std::size_t batch_size, int threads);

/// A learner that can only `evaluate`, and so holds no gradients and few activations at a time.
/// Its `step` throws `std::logic_error`.
std::unique_ptr<learner> make_scorer(const graph& model, std::size_t batch_size, int threads);

/// The bytes that a learner's parameters, gradients, constants and activations would take, found
/// without allocating them. Throws as `make_learner` does.
std::size_t learner_memory(const graph& model, std::size_t batch_size, int threads = 1);

}  // namespace covey
