#pragma once

#include <functional>
#include <map>
#include <optional>

#include "apps/run/run_folder.hpp"
#include "apps/watch/event_file.hpp"
#include "apps/watch/history.hpp"

namespace covey {

/// Passes a training run's events on to `metrics.jsonl`, to TensorBoard's file and to the charts.
/// In a long run the files get only some of the frequent ones, so that they stay small.
class event_log {
public:
  /// Both must outlive this.
  event_log(run_folder& folder, run_history& history) : folder_(folder), history_(history) {}

  /// Call it whenever training starts. Replays the events that are already logged, and removes
  /// those for which `keep` is false. Returns whether there were any.
  bool open(const std::function<bool(const json&)>& keep);

  void log(const json& event);

  /// Writes the last evaluation, if the rate limit had skipped it.
  void close();

private:
  bool within_rate_limit(const json& event);
  void write(const json& event);

  run_folder& folder_;
  run_history& history_;
  std::optional<event_file> tensorboard_;
  std::map<std::string, log_rate_limiter> limiters_;
  json skipped_score_;
};

}  // namespace covey
