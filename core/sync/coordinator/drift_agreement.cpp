#include "core/sync/coordinator/drift_agreement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/maths/vector.hpp"

namespace covey {
namespace {

/// An optimiser's momentum of 0.9 remembers 3% of a batch after this many steps.
constexpr std::uint64_t steps_to_forget = 32;

/// Of the mean's squared norm. Less than this may be rounding.
constexpr double least_deviation = 1e-3;

double cosine(const std::vector<float>& a, const std::vector<float>& b) {
  const auto norms = std::sqrt(norm_squared(a) * norm_squared(b));
  const auto value = std::inner_product(a.begin(), a.end(), b.begin(), 0.0) / norms;
  return std::isfinite(value) ? value : 0;
}

/// A worker that is further along its rate schedule takes longer or shorter steps in the mean's
/// direction, whatever its data. Up to the mean's own length is put down to that.
void remove_pace(std::vector<float>& deviation, const std::vector<float>& mean) {
  const auto along =
      std::inner_product(mean.begin(), mean.end(), deviation.begin(), 0.0) / norm_squared(mean);
  if (std::isfinite(along))
    add_scaled(deviation, -static_cast<float>(std::clamp(along, -1.0, 1.0)), mean);
}

}  // namespace

void drift_agreement::add(std::uint32_t rank, double weight, std::uint64_t steps,
                          std::vector<float> sketch) {
  if (steps > 0 && weight > 0 && !sketch.empty())
    updates_[rank] = {weight, steps, std::move(sketch)};
}

agreement_reading drift_agreement::close_round() {
  const auto updates = std::exchange(updates_, {});
  agreement_reading reading{.workers = updates.size(), .entries = entries_};
  if (updates.size() < 2) return reading;
  double weights = 0;
  for (const auto& [rank, each] : updates) weights += each.weight;

  std::vector<float> mean(update_sketch_size);
  std::vector<float> mean_step(update_sketch_size);
  double mean_norm = 0;
  for (const auto& [rank, each] : updates) {
    const auto share = static_cast<float>(each.weight / weights);
    add_scaled(mean, share, each.sketch);
    add_scaled(mean_step, share / static_cast<float>(each.steps), each.sketch);
    mean_norm += share * std::sqrt(norm_squared(each.sketch));
  }
  if (const auto ratio = norm_squared(mean) / (mean_norm * mean_norm); ratio > 0)
    reading.agreement = ratio;
  if (!last_mean_.empty()) reading.continuation = cosine(mean, last_mean_);
  last_mean_ = mean;

  double cosines = 0;
  double compared = 0;
  for (const auto& [rank, each] : updates) {
    auto& earlier = earlier_[rank];
    earlier.steps_ago += each.steps;
    if (!earlier.sketch.empty() && earlier.steps_ago < steps_to_forget) continue;
    auto latest = mean_step;
    add_scaled(latest, -1 / static_cast<float>(each.steps), each.sketch);
    remove_pace(latest, mean_step);
    if (!earlier.sketch.empty()) {
      const bool deviates = norm_squared(latest) > least_deviation * norm_squared(mean_step);
      cosines += deviates ? cosine(latest, earlier.sketch) : 0;
      ++compared;
    }
    earlier = {std::move(latest)};
  }
  if (compared > 0) reading.persistence = cosines / compared;
  return reading;
}

}  // namespace covey
