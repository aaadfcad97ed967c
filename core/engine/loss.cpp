#include "core/engine/loss.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace covey::engine {

score cross_entropy(std::span<const float> logits, std::span<const std::int32_t> labels,
                    std::size_t width, std::span<float> gradient, std::span<const float> weights) {
  score total{.samples = labels.size()};
  const bool training = !gradient.empty();
  if (!training) total.by_class.resize(width);

  for (std::size_t sample = 0; sample < labels.size(); ++sample) {
    const auto row = logits.subspan(sample * width, width);
    const auto slopes = training ? gradient.subspan(sample * width, width) : gradient;
    const auto label = labels[sample];
    const auto best = std::ranges::max_element(row);

    double sum = 0;
    for (std::size_t i = 0; i < width; ++i) {
      const float exponential = std::exp(row[i] - *best);
      sum += exponential;
      if (training) slopes[i] = exponential;
    }
    const std::size_t correct = best - row.begin() == label ? 1 : 0;
    total.loss += std::log(sum) + (*best - row[label]);
    total.correct += correct;
    if (training) {
      const double weight = std::cmp_less(label, weights.size()) ? weights[label] : 1;
      const double share = weight / static_cast<double>(labels.size());
      for (float& slope : slopes) slope *= static_cast<float>(share / sum);
      slopes[label] -= static_cast<float>(share);
    } else {
      total.by_class[label].correct += correct;
      ++total.by_class[label].samples;
    }
  }
  return total;
}

score squared_error(std::span<const float> outputs, std::span<const float> targets,
                    std::size_t width, std::span<float> gradient) {
  double sum = 0;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const double error = double{outputs[i]} - targets[i];
    sum += error * error;
    if (!gradient.empty())
      gradient[i] = static_cast<float>(2 * error / static_cast<double>(targets.size()));
  }
  return {.loss = sum / static_cast<double>(width), .samples = targets.size() / width};
}

}  // namespace covey::engine
