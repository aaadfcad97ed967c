#include "core/sync/timing/step_recorder.hpp"

#include <algorithm>

namespace covey {

void step_recorder::begin_step(std::uint64_t round, std::uint64_t step, bool first_of_round) {
  hand_in(false);
  round_ = round;
  step_ = step;
  first_of_round_ = first_of_round;
  gauge_->set("step", static_cast<double>(step));
  work("forward");
}

void step_recorder::lap(span_kind kind, std::size_t layer, instant begin, instant end) {
  constexpr seconds no_pause{20e-6};
  const auto number = static_cast<std::uint32_t>(layer);
  if (spans_.empty() || spans_.back().kind != kind || begin > spans_.back().end + no_pause) {
    spans_.push_back({kind, begin, end, round_, step_, number, number});
    return;
  }
  auto& open = spans_.back();
  open.end = end;
  open.first_layer = std::min(open.first_layer, number);
  open.last_layer = std::max(open.last_layer, number);
}

void step_recorder::hand_in(bool last_of_round) {
  seconds busy{};
  for (const auto& span : spans_) {
    busy += span.end - span.begin;
    first_of_round_ || last_of_round ? log_->keep(span) : log_->trace(span);
  }
  gauge_->add_busy(busy);
  spans_.clear();
}

}  // namespace covey
