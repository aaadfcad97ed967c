#pragma once

#include <span>
#include <vector>

#include "core/engine/learner.hpp"
#include "core/graph/graph.hpp"

namespace covey::testing {

struct reference_pass {
  score total;
  std::vector<double> outputs;
  std::vector<double> statistics;  ///< Afterwards.

  double mean_loss() const { return total.loss / static_cast<double>(total.samples); }
};

/// The model by its definition, one value at a time in double precision, with dropout off.
reference_pass run_reference(const graph& model, std::span<const double> parameters,
                             std::span<const double> statistics, const batch& samples,
                             bool training);

}  // namespace covey::testing
