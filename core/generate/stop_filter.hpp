#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace covey {

/// Passes a growing text on until a stop sequence appears, which may span several pieces. So it
/// holds back an end that could be the start of one.
class stop_filter {
public:
  explicit stop_filter(std::vector<std::string> stops) : stops_(std::move(stops)) {}

  /// Returns what is now sure to come before any stop sequence.
  std::string add(std::string_view piece) {
    held_ += piece;
    auto end = std::string::npos;
    for (const auto& stop : stops_) end = std::min(end, held_.find(stop));
    stopped_ = end != std::string::npos;
    if (stopped_) return std::exchange(held_, {}).substr(0, end);
    for (end = 0; end < held_.size() && !begins_a_stop(std::string_view(held_).substr(end));) ++end;
    auto sure = held_.substr(0, end);
    held_.erase(0, end);
    return sure;
  }

  bool stopped() const { return stopped_; }

  /// At the end of the text: what was held back.
  std::string rest() { return std::exchange(held_, {}); }

private:
  bool begins_a_stop(std::string_view text) const {
    return std::ranges::any_of(stops_, [&](const auto& stop) { return stop.starts_with(text); });
  }

  std::vector<std::string> stops_;
  std::string held_;
  bool stopped_ = false;
};

}  // namespace covey
