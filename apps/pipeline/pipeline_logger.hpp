#pragma once

#include <span>
#include "apps/job/inference_keys.hpp"
#include "apps/pipeline/item_statistics.hpp"
#include "apps/watch/history.hpp"

namespace covey {

/// Reports a pipeline's events, plans and progress to the terminal and the dashboard.
class pipeline_logger : public pipeline_observer {
public:
  /// Both must outlive the logger.
  pipeline_logger(const inference_job& request, run_history& history);

  void noted(const std::string& text) override;
  void joined(const std::string& node) override;
  void left(const std::string& node, const std::string& reason) override;
  void stranded(const std::string& reason) override;
  void planned(const pipeline_plan& plan) override;
  void generated(std::size_t tokens) override;

  const item_statistics& statistics() const { return statistics_; }

protected:
  /// A subclass calls it from `finished`.
  void count(std::span<const item_result> results, bool shows_progress);

  /// Counts what an earlier run has done, too.
  void resume(const item_counts& earlier) { statistics_ = item_statistics(earlier); }

  /// Called with each event, for a subclass that writes a log.
  virtual void log(const json& /*event*/) {}

private:
  void record_event(const char* kind, const json& fields);

  const pipeline_job& job_;
  run_history& history_;
  std::optional<std::uint64_t> total_;  ///< Runs of the model, if the input's size is known.
  std::vector<std::string> printed_plan_;
  item_statistics statistics_;
  item_statistics recent_;  ///< Since the last point of the curve.
  std::optional<double> rate_;
  std::uint64_t steps_ = 0;
  instant began_ = now();
  instant last_shown_;
};

/// How busy each node was, from the last report of a run that took `elapsed`.
json busy_json(const cluster_report& cluster, seconds elapsed);

/// The result of `busy_json` as a sentence.
std::string busy_line(const json& busy);

}  // namespace covey
