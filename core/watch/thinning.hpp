#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// Two ways to keep the history of a long run small.

namespace covey {

/// Evenly spread points of a series of any length, with its first and its latest among them.
template <class Point>
class thinned_series {
public:
  explicit thinned_series(std::size_t most) : most_(most) {}

  void add(const Point& point) {
    latest_ = point;
    if (seen_++ % stride_ != 0) return;
    if (kept_.size() == most_ / 2 * 2) {
      for (std::size_t at = 0; 2 * at < kept_.size(); ++at) kept_[at] = kept_[2 * at];
      kept_.resize(kept_.size() / 2);
      stride_ *= 2;
    }
    kept_.push_back(point);
    latest_.reset();
  }

  /// Returns at most `most` + 1 points.
  std::vector<Point> points() const {
    auto all = kept_;
    if (latest_) all.push_back(*latest_);
    return all;
  }

private:
  std::size_t most_;
  std::vector<Point> kept_;
  std::optional<Point> latest_;  ///< The latest point, if it is not in `kept_`.
  std::uint64_t seen_ = 0;
  std::uint64_t stride_ = 1;
};

/// Limits the rate of one kind of event in an append-only log. It allows the first `free` events,
/// and then one whenever the step has grown by 1 / `free`. Ten times the steps then add 2.3 times
/// `free` lines.
class log_rate_limiter {
public:
  explicit log_rate_limiter(std::uint64_t free) : free_(free) {}

  bool allows(std::uint64_t step) {
    if (allowed_ >= free_ && step < last_step_ + last_step_ / free_) return false;
    ++allowed_;
    last_step_ = step;
    return true;
  }

private:
  std::uint64_t free_;
  std::uint64_t allowed_ = 0;
  std::uint64_t last_step_ = 0;
};

}  // namespace covey
