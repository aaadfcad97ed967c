#pragma once

#include <optional>

#include "actors/training/training_run.hpp"
#include "apps/run/event_log.hpp"
#include "apps/run/summary.hpp"

namespace covey {

/// Reports a run's events to the terminal, the dashboard and the run's folder.
class training_logger : public run_observer {
public:
  /// All three must outlive the logger.
  training_logger(const training_job& job, run_folder& folder, run_history& history);

  /// Call it when the run is over.
  void close() { events_.close(); }

  void on_event(const run_event& event) override {
    std::visit([&](const auto& each) { on(each); }, event);
  }
  void on_model(const agreed_model& model) override;
  void on_script_model(const model_manifest& model) override;
  void on_figures(const std::string& worker, const script_log& log, seconds elapsed) override;
  void on_progress(const run_progress& progress) override;
  void on_schedule(const std::string& worker, const schedule_change& change) override;

  /// Includes those from before a resume.
  const membership_changes& changes() const { return changes_; }

private:
  static void on(const notice& message);
  void on(const run_started& start);
  void on(const node_joined& change);
  void on(const node_left& change);
  void on(const run_paused& pause);
  void on(const checkpoint_taken& checkpoint);
  void on(const round_status& round) { history_.measure(round.step, round.variance, round.theta); }
  void on(const round_record& round);
  void on(const model_scored& scored);
  void on(const privacy_spent& spent);

  bool keep_earlier(const json& event, std::uint64_t step);
  void describe(const std::string& title, std::size_t parameters);
  std::optional<seconds> time_left(const run_progress& progress) const;

  const training_job& job_;
  run_folder& folder_;
  run_history& history_;
  event_log events_;
  membership_changes changes_;
  std::optional<std::uint64_t> scored_step_;
  std::optional<task_kind> task_;
  class_list classes_;
  std::string last_score_;
  json privacy_;
  double loss_sum_ = 0;  ///< Over the steps since the last evaluation.
  double loss_steps_ = 0;
};

}  // namespace covey
