#include "core/sync/timing/step_timer.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace covey {
namespace {

/// A shorter sleep costs more than it lasts, so it is put off until more has gathered.
constexpr seconds shortest_sleep{100e-6};

}  // namespace

step_timer::step_timer(std::size_t layers, double slowdown)
    : slowdown_(slowdown), slots_(layers), mark_(pause()), due_(mark_.wall) {}

void step_timer::lap(activity part, std::size_t layer) {
  auto& slot = slots_[layer][static_cast<std::size_t>(part)];
  auto end = pause();
  if (slowdown_ > 1) {
    slot.least_cpu = std::min(slot.least_cpu, end.cpu - mark_.cpu);
    due_ += slot.least_cpu * slowdown_;
    if (due_ - end.wall > shortest_sleep) {
      std::this_thread::sleep_for(due_ - end.wall);
      end = pause();
    }
  }
  slot.sum += end.wall - mark_.wall;
  ++slot.laps;
  busy_ += end.wall - mark_.wall;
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
  mark_ = {mark_.wall + waited, mark_.cpu + (end.cpu - began.cpu)};
  // After a real wait there is no lost time to make up for: it would have been spent waiting.
  due_ = waited > shortest_sleep ? std::max(due_, end.wall) : due_ + waited;
}

}  // namespace covey
