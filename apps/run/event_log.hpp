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
  event_log(run_folder& folder, run_history& history);

  /// Call it whenever training starts. Replays the events that are already logged, and removes
  /// those for which `keep` is false. Returns whether there were any.
  bool open(const std::function<bool(const json&)>& keep);

  void log(const json& event);

  /// Writes the last evaluation and each figure's last value, if the rate limit had skipped them.
  void close();

private:
  /// One name, as one node logs it or as the mean.
  struct figure_series {
    log_rate_limiter limiter;
    std::uint64_t values = 0;
    json skipped;  ///< An event with only the last value, unless that is written.
  };

  bool within_rate_limit(const json& event);
  bool figures_within_rate_limit(const json& event);
  void write_skipped_figures();
  void write(const json& event);

  run_folder& folder_;
  run_history& history_;
  std::optional<event_file> tensorboard_;
  std::map<std::string, log_rate_limiter> limiters_;
  json skipped_score_;
  std::map<std::pair<std::string, std::optional<std::string>>, figure_series> figures_;
};

}  // namespace covey
