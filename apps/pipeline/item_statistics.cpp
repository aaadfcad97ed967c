#include "apps/pipeline/item_statistics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace covey {

void item_statistics::add(const item_result& result, instant time) {
  const auto rows = result.facts.rows;
  batch_ = result.facts.batch;
  dropped_ += result.facts.number - std::exchange(next_number_, result.facts.number + 1);
  if (!result.facts.error.empty()) {
    failed_ += rows;
    return;
  }
  items_ += rows;
  if (first_ == instant()) first_ = time;
  // Results that came with the first were made before the clock started.
  if (time == first_) {
    first_rows_ = items_;
    if (bundle_rows_ > 0) bundle_time_ = std::max(bundle_time_, result.latency);
    bundle_rows_ += rows;
  }
  last_ = time;
  if (result.latency <= seconds::zero()) return;
  ++latencies_[std::lround(100 * std::log(result.latency.count()))];
  ++timed_;
}

std::optional<double> item_statistics::throughput() const {
  if (elapsed() <= seconds::zero()) return std::nullopt;
  return static_cast<double>(last_ > first_ ? items_ - first_rows_ : bundle_rows_) /
         elapsed().count();
}

std::optional<seconds> item_statistics::latency(double share) const {
  std::uint64_t seen = 0;
  for (const auto& [level, count] : latencies_) {
    seen += count;
    if (static_cast<double>(seen) >= share * static_cast<double>(timed_)) {
      return seconds(std::exp(static_cast<double>(level) / 100));
    }
  }
  return std::nullopt;
}

}  // namespace covey
