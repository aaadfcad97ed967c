#include "core/engine/cross_entropy.hpp"

#include <algorithm>
#include <cmath>

namespace covey::engine {

score cross_entropy(std::span<const float> logits, std::span<const std::int32_t> labels,
                    std::size_t classes, std::span<float> gradient) {
  score total{.samples = labels.size()};
  const double share = 1 / static_cast<double>(labels.size());
  for (std::size_t sample = 0; sample < labels.size(); ++sample) {
    const auto row = logits.subspan(sample * classes, classes);
    const auto slopes = gradient.subspan(sample * classes, classes);
    const auto label = labels[sample];
    const auto best = std::ranges::max_element(row);

    double sum = 0;
    for (std::size_t i = 0; i < classes; ++i) {
      slopes[i] = std::exp(row[i] - *best);
      sum += slopes[i];
    }
    for (float& slope : slopes) slope *= static_cast<float>(share / sum);
    slopes[label] -= static_cast<float>(share);

    total.loss += std::log(sum) + (*best - row[label]);
    if (best - row.begin() == label) ++total.correct;
  }
  return total;
}

}  // namespace covey::engine
