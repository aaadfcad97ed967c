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
  batch samples() const { return first(labels.size()); }
  /// A learner that holds `parameters`.
  std::unique_ptr<learner> start(int threads = 1) const;

  graph model;
  std::vector<float> parameters;
  std::vector<float> inputs;
  std::vector<std::int32_t> labels;
};

/// The model by its definition, one value at a time in double precision, with dropout off.
score reference_score(const graph& model, std::span<const double> parameters, const batch& samples);

}  // namespace covey::testing
