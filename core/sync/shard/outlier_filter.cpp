#include "core/sync/shard/outlier_filter.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include "core/sync/settings.hpp"

namespace covey {

void outlier_filter::open(const std::vector<member>& members, bool restarts) {
  if (!is_on()) return;
  for (auto& [rank, each] : sites_) {
    each.weight = 0;
    if (restarts) each.square = 0;
  }
  for (const auto& who : members) sites_[who.rank].weight = who.weight;
  reweigh();
}

void outlier_filter::reweigh() {
  double all = 0;
  double kept = 0;
  for (const auto& [rank, each] : sites_) {
    all += each.weight;
    kept += each.probation == 0 ? each.weight : 0;
  }
  factor_ = kept > 0 ? static_cast<float>(all / kept) : 1;
}

float outlier_filter::factor_for(std::uint32_t rank) const {
  const auto found = sites_.find(rank);
  return found != sites_.end() && found->second.probation > 0 ? 0 : factor_;
}

void outlier_filter::complete(std::uint32_t rank) {
  auto& each = sites_[rank];
  const auto norm = std::sqrt(std::exchange(each.square, 0));
  each.unreviewed = std::max(each.unreviewed, norm);
  each.peak = std::max(norm, decay_ * each.peak);
}

bool outlier_filter::review() {
  std::vector<double> peaks;
  for (const auto& [rank, each] : sites_) {
    if (each.peak > 0) peaks.push_back(each.peak);
  }
  if (peaks.size() < updates_to_compare) return false;
  const auto median = peaks.begin() + std::ssize(peaks) / 2;
  std::ranges::nth_element(peaks, median);
  highest_median_ = std::max(highest_median_, *median);

  bool found = false;
  for (auto& [rank, each] : sites_) {
    // A site may go on learning, or begin to, after the others have fitted their data.
    const bool is_new = each.accepted == 0 && each.offences == 0;
    const auto usual = is_new ? highest_median_ : std::min(each.accepted, highest_median_);
    const auto limit = ratio_ * std::max(*median, usual);
    const auto norm = std::exchange(each.unreviewed, 0);
    if (std::max(norm, std::sqrt(each.square)) > limit) {
      found = found || each.probation == 0;
      if (each.probation == 0) ++each.offences;
      each.probation = 1U << std::min(2 * each.offences, 30U);
    } else if (norm > 0) {
      each.accepted = std::max(norm, decay_ * each.accepted);
      if (each.probation > 0) --each.probation;
    }
  }
  reweigh();
  return found;
}

std::vector<std::uint32_t> outlier_filter::left_out() const {
  std::vector<std::uint32_t> ranks;
  for (const auto& [rank, each] : sites_) {
    if (each.probation > 0) ranks.push_back(rank);
  }
  return ranks;
}

}  // namespace covey
