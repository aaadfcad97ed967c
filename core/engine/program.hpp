#pragma once

#include <cstddef>
#include <vector>

#include "core/engine/kernel.hpp"
#include "core/engine/workspace.hpp"
#include "core/graph/graph.hpp"

namespace covey::engine {

/// A graph compiled for one batch size: the tasks of each layer, and the arrays, all in plain
/// layout, through which they are fed. It runs once `space` is linked.
struct program {
  /// Without `for_training` there are no backward tasks and no gradients.
  program(const graph& model, std::size_t batch_size, bool for_training);

  workspace space;
  pass_mode mode;
  array parameters, gradients, statistics;
  array inputs, outputs, output_gradients;
  std::vector<extent> forward, backward;  ///< Tasks, by layer.
  std::vector<extent> scoring;            ///< The forward pass in fp32, which may be `forward`.
};

}  // namespace covey::engine
