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
class journal {
public:
  /// Both must outlive the journal.
  journal(run_folder& folder, run_history& history) : folder_(folder), history_(history) {}

  /// Call it whenever training starts. Goes through what an earlier start has logged, and removes
  /// what `keep` refuses. False if there was none.
  bool open(const std::function<bool(const json&)>& keep);

  void log(const json& event);

  /// The last score is logged in any case.
  void close();

private:
  bool admits(const json& event);
  void write(const json& event);

  run_folder& folder_;
  run_history& history_;
  std::optional<event_file> board_;
  std::map<std::string, log_ration> rations_;
  json held_score_;
};

}  // namespace covey
