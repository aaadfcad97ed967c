#include "core/pipeline/speed_corrector.hpp"

#include <algorithm>
#include <cmath>

namespace covey {
namespace {

constexpr std::size_t least_reports = 3;
constexpr std::size_t most_reports = 24;
constexpr double tolerated_ratio = 1.08;

double median(std::deque<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

void speed_corrector::follow(const pipeline_plan& plan) {
  stations_.clear();
  reports_needed_ = std::clamp(2 * reports_needed_, least_reports, most_reports);
  for (const auto& lane : plan.lanes) {
    for (const auto& stage : lane) stations_[stage.node].stages.push_back(stage.layers);
  }
}

bool speed_corrector::correct(cluster_figures& figures, std::uint32_t node, seconds busy,
                              double more_rows) {
  const auto found = stations_.find(node);
  const auto& times = figures.nodes[node].layer_seconds;
  if (found == stations_.end() || times.empty()) return false;
  const auto& shares = figures.nodes[node].row_shares;
  double expected = 0;
  for (const auto run : found->second.stages) {
    for (auto layer = run.first; layer <= run.last; ++layer)
      expected += times[layer] * (1 + (shares.empty() ? 0 : more_rows * shares[layer]));
  }
  const auto ratio = busy.count() / expected;
  if (!std::isnormal(ratio) || ratio < 0) return false;
  auto& ratios = found->second.ratios;
  ratios.push_back(ratio);
  if (ratios.size() > reports_needed_) ratios.pop_front();
  if (ratios.size() < reports_needed_) return false;
  if (std::abs(std::log(median(ratios))) < std::log(tolerated_ratio)) return false;

  // Corrects all stations together, since an error that they share is no reason to move a layer.
  for (auto& [index, each] : stations_) {
    if (each.ratios.empty()) continue;
    const auto factor = median(each.ratios);
    for (auto& time : figures.nodes[index].layer_seconds) time *= factor;
    each.ratios.clear();
  }
  return true;
}

}  // namespace covey
