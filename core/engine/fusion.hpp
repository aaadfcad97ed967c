#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "core/graph/graph.hpp"

namespace covey::engine {

/// The range to which a ReLU or a clip clamps its input.
struct value_range {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();

  /// Of a float or of a vector. NaN stays NaN.
  auto clamp(auto x) const {
    const auto raised = x < low ? low : x;
    return raised > high ? high : raised;
  }
  /// `gradient` where `x`, before or after clamping, lies inside, and 0 elsewhere.
  auto pass(auto x, auto gradient) const {
    const auto above = x > low ? gradient : 0;
    return x < high ? above : 0;
  }
};

/// An operation together with the neighbours whose work its kernel does.
struct fused_operation {
  const operation* op;
  std::vector<std::size_t> inputs;
  std::size_t output;
  value_range limits;  ///< The output is clamped to this range, which includes zero.
};

/// The model's operations in order, where a batch normalisation is fused with the ReLU or clip
/// after it, and reads the parts of a concatenation of channels without a copy.
std::vector<fused_operation> fuse(const graph& model);

}  // namespace covey::engine
