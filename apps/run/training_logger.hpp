#pragma once

#include <optional>
#include <vector>

#include "actors/training/training_run.hpp"
#include "apps/run/journal.hpp"
#include "apps/run/summary.hpp"

namespace covey {

/// Follows a run: live on the terminal and the dashboard, and for good in its folder.
class training_logger : public run_observer {
public:
  /// All three must outlive the logger.
  training_logger(const training_job& job, run_folder& folder, run_history& history);

  /// Once the run is over.
  void close() { journal_.close(); }

  void noted(const std::string& text) override;
  void agreed(const agreed_model& model) override;
  void started(const committed_model* resumed) override;
  void joined(const membership_change& change) override;
  void left(const membership_change& change, const std::string& reason) override;
  void paused(std::uint64_t step, std::uint32_t present, std::uint32_t quorum) override;
  void checkpointed(std::uint64_t step) override;
  void progressed(const run_progress& progress) override;
  void measured(std::uint64_t step, double variance, double theta) override {
    history_.measure(step, variance, theta);
  }
  void committed(const round_record& round, seconds elapsed) override;
  void planned(const std::string& worker, const schedule_change& change) override;
  void scored(const committed_model& model) override;

  /// Since the run first began.
  const membership_changes& changes() const { return changes_; }

private:
  bool recall(const json& event, std::uint64_t step);
  void describe(const std::string& title, const graph* model);
  std::optional<seconds> time_left(const run_progress& progress) const;

  const training_job& job_;
  run_history& history_;
  journal journal_;
  membership_changes changes_;
  std::optional<std::uint64_t> scored_step_;
  std::optional<task_kind> task_;
  std::string last_score_;
  double loss_sum_ = 0;  ///< Over the steps since the last evaluation.
  double loss_steps_ = 0;
};

}  // namespace covey
