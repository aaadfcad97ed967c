#pragma once

#include <memory>
#include <string_view>

#include "core/watch/actor_gauge.hpp"
#include "core/watch/span_log.hpp"

namespace covey {

/// Shows inspectors what a worker's training thread is doing, and turns its laps into spans. Used
/// by that thread.
class step_recorder {
public:
  explicit step_recorder(std::shared_ptr<actor_gauge> gauge = std::make_shared<actor_gauge>(""),
                         std::shared_ptr<span_log> log = std::make_shared<span_log>())
      : gauge_(std::move(gauge)), log_(std::move(log)) {}

  void begin_step(std::uint64_t round, std::uint64_t step, bool first_of_round);
  void end_round() { hand_in(true); }

  /// `state` must last for ever.
  void work(std::string_view state) { gauge_->show(state_ = state); }
  void wait(std::string_view awaited) { gauge_->show("waiting", awaited); }
  void resume() { gauge_->show(state_); }

  /// Laps of one kind that follow each other without a pause become one span.
  void lap(span_kind kind, std::size_t layer, instant begin, instant end);

private:
  void hand_in(bool last_of_round);

  std::shared_ptr<actor_gauge> gauge_;
  std::shared_ptr<span_log> log_;
  std::string_view state_ = "starting";
  std::vector<timed_span> spans_;  ///< Of this step.
  std::uint64_t round_ = 0;
  std::uint64_t step_ = 0;
  bool first_of_round_ = false;
};

}  // namespace covey
