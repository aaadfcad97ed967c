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

  score& operator+=(const score& part) {
    loss += part.loss;
    correct += part.correct;
    samples += part.samples;
    if (by_class.size() < part.by_class.size()) by_class.resize(part.by_class.size());
    for (std::size_t label = 0; label < part.by_class.size(); ++label) {
      by_class[label].correct += part.by_class[label].correct;
      by_class[label].samples += part.by_class[label].samples;
    }
    return *this;
  }
};

}  // namespace covey
