#include "core/pipeline/stage_timer.hpp"

#include <algorithm>
#include <utility>

namespace covey {
namespace {

constexpr seconds report_interval{1};

}  // namespace

instant stage_timer::note(const run& done) {
  auto& stage = stages_[done.stage];
  if (std::exchange(stage.input_bytes, done.input_bytes) != done.input_bytes) {
    stage.least_cpu = seconds::max();
  }
  stage.least_cpu = std::min(stage.least_cpu, done.cpu);
  auto took = done.ended - done.began;
  // A first run sets the session up, which no device would do for every item.
  if (!std::exchange(stage.warm, true)) return due_ = done.ended;
  if (slowdown_ > 1) {
    const auto slowed = stage.least_cpu * slowdown_;
    due_ = std::max(std::max(due_, done.ready) + slowed, done.ended);
    took = std::max(took, slowed);
  }
  if (done.items == 0) return due_;
  stage.sum += took / done.items;
  stage.more_rows += done.more_rows;
  ++stage.runs;
  if (!since_) since_ = done.began;
  return due_;
}

std::optional<pace_report> stage_timer::take_pace(instant time) {
  const auto enough = [](const record& stage) { return stage.runs >= 2; };
  if (!since_ || time < *since_ + report_interval || !std::ranges::all_of(stages_, enough)) {
    return std::nullopt;
  }
  since_.reset();
  pace_report pace;
  for (auto& stage : stages_) {
    pace.more_rows = std::exchange(stage.more_rows, 0) / stage.runs;
    pace.busy += std::exchange(stage.sum, {}) / std::exchange(stage.runs, 0);
  }
  return pace;
}

}  // namespace covey
