#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/engine/learner.hpp"
#include "core/graph/graph.hpp"

namespace covey::testing {

/// Random parameters, biases included, and one batch of random samples.
struct problem {
  problem(graph structure, std::size_t batch_size);

  batch first(std::size_t count) const;
  batch samples() const { return first(size); }
  /// A learner that holds `parameters`.
  std::unique_ptr<learner> start(int threads = 1) const;

  graph model;
  std::size_t size;
  std::vector<float> parameters;
  std::vector<float> inputs, targets;
  std::vector<std::int32_t> labels;
};

std::vector<double> widened(std::span<const float> values);

/// Infinite for NaN or for unequal sizes.
double largest_error(std::span<const float> actual, std::span<const double> expected);

/// Compares a step's loss, outputs and statistics and an evaluation's outputs with the reference's,
/// and up to about `probes` gradients of each tensor with the reference's central differences.
void check_against_reference(const problem& given, std::size_t probes = 200, int threads = 1);

/// Compares a step in bf16 with one in fp32. They must agree to a few roundings, and differ just
/// where the CPU has bf16. Evaluations must be equal.
void check_in_bf16(problem given, int threads = 1);

}  // namespace covey::testing
