#pragma once

#include "apps/job/inference_keys.hpp"
#include "apps/pipeline/item_tally.hpp"
#include "apps/watch/history.hpp"

namespace covey {

/// Tells the terminal and the dashboard of a pipeline's news, plans and progress.
class pipeline_logger : public pipeline_observer {
public:
  /// Both must outlive the logger.
  pipeline_logger(const inference_job& request, run_history& history);

  void noted(const std::string& text) override;
  void joined(const std::string& node) override;
  void left(const std::string& node, const std::string& reason) override;
  void planned(const pipeline_plan& plan) override;

  const item_tally& tally() const { return tally_; }

protected:
  const pipeline_job& job() const { return job_; }

  /// For `finished` to call.
  void count(const item_result& result, bool shows_progress);

  /// Gets each event.
  virtual void log(const json& /*event*/) {}

private:
  void tell(const char* kind, const json& fields);
  void note_rate(instant time);

  const pipeline_job& job_;
  run_history& history_;
  std::optional<std::uint64_t> total_;  ///< Runs of the model, where the input tells.
  std::vector<std::string> told_;
  item_tally tally_;
  item_tally recent_;  ///< Since the last point of the curve.
  std::optional<double> rate_;
  instant began_ = now();
  instant last_shown_;
};

/// How busy each node was, from the last report of a run that took `elapsed`.
json busy_json(const cluster_report& cluster, seconds elapsed);

/// The same for people.
std::string busy_line(const json& busy);

}  // namespace covey
