#pragma once

#include "core/sync/timing/running_median.hpp"
#include "core/sync/timing/step_timer.hpp"
#include "core/sync/worker/async_exchange.hpp"
#include "core/sync/worker/session.hpp"

namespace covey {

/// The session of `auto`. Between two steps it merges the results that have come, and hands in an
/// update if it has been asked. It waits only for its first model, and where it has gone as far
/// ahead as its plan allows.
class async_session : public session {
public:
  async_session(const training_settings& settings, const model_manifest& model,
                parameter_store& store, session_inbox& inbox, session_outbox& outbox,
                session_options options = {});

  void restore(worker_state state) override;
  bool begin_step() override;
  void end_step(std::uint64_t samples, double loss) override;
  void finish() override;

  std::uint64_t step() const override;
  std::uint64_t steps_done() const override { return own_step_; }
  seconds median_step() const override { return step_times_.value(); }
  bool holds_old_checkpoint() const override;
  std::optional<offline_position> position() const override;

private:
  void handle(const round_plan& plan, seconds download);
  static void handle(const unmask_request& request, seconds download);
  void handle(const save_request& request, seconds download);
  std::optional<float> drift_to_keep(const round_plan& plan) const;
  void merge_statistics(const round_plan& plan, bool merged);
  void evaluate();
  bool should_hand_in();
  void hand_in();
  void send_state();
  bool may_step() const;
  void wait(std::uint64_t arrivals);
  void count_coding(activity part, seconds cpu_before);
  std::uint64_t job_step() const;
  std::uint64_t unreported_steps() const { return steps_ - reported_steps_; }

  training_settings settings_;
  session_options options_;
  parameter_store& store_;
  session_inbox& inbox_;
  session_outbox& outbox_;
  model_layout layout_;
  std::size_t statistics_;
  step_timer timer_;
  async_exchange exchange_;

  std::optional<round_plan> plan_;      ///< Its number is the version that the store holds.
  std::uint64_t first_unanswered_ = 0;  ///< The first round whose verdict would be news.
  std::optional<std::uint64_t> scored_round_;
  bool in_step_ = false;
  bool finishing_ = false;
  bool finished_ = false;  ///< It has handed in all that it has.
  std::vector<float> sent_statistics_;

  // The steps of this session, with those that it makes up for after a resume.
  std::uint64_t steps_ = 0;
  std::uint64_t reported_steps_ = 0;
  std::uint64_t merged_steps_ = 0;
  std::uint64_t state_step_ = 0;  ///< Of the last state.
  bool state_is_news_ = false;    ///< The coordinator has heard nothing since the last plan.
  std::uint64_t own_step_ = 0;

  // Since the last report.
  round_report report_{.async = async_report{}};
  std::uint64_t timed_steps_ = 0;
  seconds busy_before_{};

  std::optional<instant> last_start_;
  running_median step_times_;
};

}  // namespace covey
