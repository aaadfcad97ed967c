#pragma once

#include <optional>

#include "actors/training/training_run.hpp"
#include "apps/run/run_folder.hpp"

namespace covey {

/// Follows a run: live on the terminal, and for good in `metrics.jsonl`.
class chronicle : public run_observer {
public:
  /// Both must outlive the chronicle.
  chronicle(const training_job& job, run_folder& folder) : job_(job), folder_(folder) {}

  void noted(const std::string& text) override;
  void started() override;
  void progressed(const run_progress& progress) override;
  void committed(const round_record& round, seconds elapsed) override;
  void planned(const std::string& worker, const schedule_change& change) override;
  void scored(const milestone& model) override;

private:
  std::string time_left(const run_progress& progress) const;

  const training_job& job_;
  run_folder& folder_;
  std::optional<double> accuracy_;
  seconds last_line_{};
  double loss_sum_ = 0;  ///< Over the steps since the last evaluation.
  double loss_steps_ = 0;
};

}  // namespace covey
