#include "core/sync/timing/step_timer.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace covey {
namespace {

/// A shorter sleep costs more than it lasts, so it is put off until more has gathered.
constexpr seconds shortest_sleep{100e-6};

/// A core that has slept runs the next microseconds cold. So a part's first few runs put off even
/// long sleeps, and its least time is a warm one, however its steps are cut up later.
constexpr std::uint64_t warm_runs = 4;
constexpr seconds shortest_sleep_while_warming{0.05};

seconds cost_of_cpu_clock() {
  auto least = seconds::max();
  for (int turn = 0; turn < 16; ++turn) {
    const auto began = thread_cpu_time();
    least = std::min(least, thread_cpu_time() - began);
  }
  return least;
}

}  // namespace

step_timer::step_timer(std::size_t layers, double slowdown, step_recorder* recorder)
    : slowdown_(slowdown),
      recorder_(recorder),
      clock_cost_(cost_of_cpu_clock()),
      slots_(layers),
      mark_(pause()),
      due_(mark_.wall) {}

void step_timer::lap(activity part, std::size_t layer) {
  auto& slot = slots_[layer][static_cast<std::size_t>(part)];
  auto end = pause();
  auto took = end.wall - mark_.wall;
  if (slowdown_ > 1) {
    slot.least_cpu = std::clamp(end.cpu - mark_.cpu - clock_cost_, seconds::zero(), slot.least_cpu);
    took = slot.least_cpu * slowdown_;
    due_ += took;
    if (due_ - end.wall >
        (++slot.runs > warm_runs ? shortest_sleep : shortest_sleep_while_warming)) {
      std::this_thread::sleep_for(due_ - end.wall);
      end = pause();
    }
  }
  slot.sum += took;
  ++slot.laps;
  busy_ += end.wall - mark_.wall;
  if (recorder_ != nullptr) {
    constexpr std::array kinds{span_kind::unpack, span_kind::forward, span_kind::backward,
                               span_kind::pack, span_kind::monitor};
    recorder_->lap(kinds[static_cast<std::size_t>(part)], layer, mark_.wall, end.wall);
  }
  mark_ = end;
}

seconds step_timer::mean(activity part, std::size_t layer) const {
  const auto& slot = slots_[layer][static_cast<std::size_t>(part)];
  return slot.laps > 0 ? slot.sum / slot.laps : slot.earlier_mean;
}

void step_timer::forget() {
  for (auto& layer : slots_) {
    for (auto& slot : layer) {
      if (slot.laps == 0) continue;
      slot.earlier_mean = std::exchange(slot.sum, {}) / std::exchange(slot.laps, 0);
    }
  }
}

step_timer::reading step_timer::pause() const {
  // The CPU clock is a system call, so it is read only where it is needed.
  return {now(), slowdown_ > 1 ? thread_cpu_time() : seconds::zero()};
}

void step_timer::resume(const reading& began) {
  const auto end = pause();
  const auto waited = end.wall - began.wall;
  waited_ += waited;
  mark_ = {mark_.wall + waited, mark_.cpu + (end.cpu - began.cpu) + clock_cost_};
  // After a real wait there is no lost time to make up for: it would have been spent waiting.
  due_ = waited > shortest_sleep ? std::max(due_, end.wall) : due_ + waited;
}

}  // namespace covey
