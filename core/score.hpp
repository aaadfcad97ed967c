#pragma once

#include <cstddef>
#include <vector>

namespace covey {

/// How the samples with one label fared.
struct class_score {
  std::size_t correct = 0;
  std::size_t samples = 0;
};

/// Sums over samples, so that scores add up. For next-token prediction each token is a sample. For
/// regression a sample's loss is the mean of its squared errors, and none counts as correct.
struct score {
  double loss = 0;
  std::size_t correct = 0;
  std::size_t samples = 0;
  std::vector<class_score> by_class;  ///< Empty for regression.
};

}  // namespace covey
