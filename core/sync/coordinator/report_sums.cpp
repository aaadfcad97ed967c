#include "core/sync/coordinator/report_sums.hpp"

#include <cmath>

#include "core/error.hpp"
#include "core/maths/vector.hpp"
#include "core/sync/coordinator/round_policy.hpp"

namespace covey {

report_sums::report_sums(std::size_t statistics, std::size_t tensors)
    : statistics_(statistics), gradient_norms_(tensors), update_norms_(tensors) {}

void report_sums::add(const round_report& report, double weight) {
  check_report(report, statistics_.size());
  const auto& details = report.async;
  const auto tensors = details && !details->update_norms.empty() ? update_norms_.size() : 0;
  const auto fits = [](const std::vector<float>& values, std::size_t size) {
    return values.size() == size && all_finite(values);
  };
  if (!details || !fits(details->sketch, update_sketch_size) ||
      !(details->head_sketch.empty() || fits(details->head_sketch, update_sketch_size)) ||
      !fits(details->update_norms, tensors) || !fits(details->gradient_norms, tensors)) {
    throw protocol_error("its report lacks a finite sketch or norm of its update");
  }
  const auto add_to = [&](std::vector<double>& sums, const std::vector<float>& values) {
    for (std::size_t at = 0; at < values.size(); ++at) sums[at] += weight * values[at];
  };
  add_to(statistics_, report.statistics);
  add_to(gradient_norms_, details->gradient_norms);
  add_to(update_norms_, details->update_norms);
  ++reports_;
  weights_ += weight;
  trained_ += weight * static_cast<double>(report.steps);
  loss_ += weight * static_cast<double>(report.steps) * report.loss;
  residue_norm_ += weight * report.residue_norm;
}

void report_sums::average_statistics(std::vector<float>& statistics) const {
  for (std::size_t at = 0; at < statistics.size() && weights_ > 0; ++at) {
    statistics[at] = static_cast<float>(statistics_[at] / weights_);
  }
}

void report_sums::update_gradient_scales(std::vector<float>& scales) const {
  scales.resize(update_norms_.size());
  for (std::size_t at = 0; at < scales.size(); ++at) {
    const auto latest = static_cast<float>(gradient_norms_[at] / update_norms_[at]);
    if (std::isfinite(latest) && latest >= 0)
      scales[at] = scales[at] > 0 ? (scales[at] + latest) / 2 : latest;
  }
}

}  // namespace covey
