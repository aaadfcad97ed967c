#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "core/pipeline/reorder_buffer.hpp"

namespace covey {

struct item_counts {
  std::uint64_t items = 0;
  std::uint64_t failed = 0;
  std::uint64_t runs = 0;  ///< Of the model, each on a batch of items.
};

/// Counts and times a run's results, in bounded memory.
class item_statistics {
public:
  item_statistics() = default;
  explicit item_statistics(const item_counts& earlier)
      : items_(earlier.items), failed_(earlier.failed), next_number_(earlier.runs) {}

  void add(const item_result& result, instant time);
  item_counts counts() const { return {items_, failed_, next_number_}; }

  std::uint64_t items() const { return items_; }
  std::uint64_t failed() const { return failed_; }
  std::uint64_t dropped() const { return dropped_; }
  /// The items that one run of the model takes.
  std::uint32_t batch() const { return batch_; }

  /// From the first result to the last.
  seconds span() const { return last_ - first_; }
  /// The same, or if all results came in one bundle, the time that this took.
  seconds elapsed() const { return last_ > first_ ? span() : bundle_time_; }
  std::optional<double> throughput() const;

  /// To within half a percent. `share` is 0.5 for the median.
  std::optional<seconds> latency(double share) const;

private:
  std::uint64_t items_ = 0;
  std::uint64_t failed_ = 0;
  std::uint64_t dropped_ = 0;
  std::uint32_t batch_ = 1;
  std::uint64_t next_number_ = 0;
  std::uint64_t first_rows_ = 0;
  std::uint64_t bundle_rows_ = 0;  ///< Those that came with the first result.
  seconds bundle_time_{};
  instant first_;
  instant last_;
  std::map<long, std::uint64_t> latencies_;  ///< A histogram, keyed by 100 ln(seconds).
  std::uint64_t timed_ = 0;
};

}  // namespace covey
