#include "core/sync/coordinator/round_policy.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/maths/vector.hpp"

namespace covey {

std::uint64_t planned_steps(const stop_rules& stop, const std::vector<round_worker>& workers,
                            std::uint32_t batch) {
  const auto steps = stop.steps.value_or(unlimited_steps);
  if (!stop.epochs) return steps;
  double samples = 0;
  for (const auto& worker : workers) samples += static_cast<double>(worker.samples);
  const auto batches = *stop.epochs * samples / static_cast<double>(workers.size() * batch);
  return std::min(steps, static_cast<std::uint64_t>(std::ceil(batches)));
}

void check_report(const round_report& report, std::size_t statistics) {
  if (!std::isfinite(report.loss)) throw protocol_error("it reported a loss of NaN");
  if (report.statistics.size() != statistics) {
    throw protocol_error("it has {} statistics, and the model {}", report.statistics.size(),
                         statistics);
  }
  if (!all_finite(report.statistics)) throw protocol_error("its statistics hold NaN or infinity");
}

}  // namespace covey
