#pragma once

#include <array>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "core/sync/timing/step_recorder.hpp"

namespace covey {

enum class activity : std::uint8_t { unpack, forward, backward, pack, monitor };

/// Times each layer's parts of a step, and can make them take as long as on a weaker device.
/// Used by one thread, whose time it divides up: each `lap` ends one part and begins the next.
///
/// A slowed part takes `slowdown` times the least CPU time that it has ever needed, and the
/// difference is slept. The least, since the devices that share a real core disturb each other,
/// and any such noise would be multiplied too.
class step_timer {
public:
  /// `recorder`, if there is one, must outlive the timer.
  step_timer(std::size_t layers, double slowdown, step_recorder* recorder = nullptr);

  void lap(activity part, std::size_t layer);

  /// Runs `wait`, whose time belongs to no part and is not slowed: a wait, or a send, whose cost is
  /// that of waking another thread of the real machine.
  template <class Wait>
  auto idle(Wait wait) {
    const auto began = pause();
    if constexpr (std::is_void_v<decltype(wait())>) {
      wait();
      resume(began);
    } else {
      auto result = wait();
      resume(began);
      return result;
    }
  }

  /// `idle`, for a wait that an inspector should see.
  template <class Wait>
  auto wait_for(std::string_view awaited, Wait wait) {
    if (recorder_ != nullptr) recorder_->wait(awaited);
    auto result = idle(wait);
    if (recorder_ != nullptr) recorder_->resume();
    return result;
  }

  /// The mean lap since `forget`; the last such mean if there was no lap since.
  seconds mean(activity part, std::size_t layer) const;
  void forget();

  /// All laps so far.
  seconds busy() const { return busy_; }

  /// All that was idle so far.
  seconds waited() const { return waited_; }

private:
  struct slot {
    seconds sum{};
    std::uint32_t laps = 0;
    seconds earlier_mean{};
    seconds least_cpu = seconds::max();
    std::uint64_t runs = 0;
  };

  struct reading {
    instant wall;
    seconds cpu;
  };

  reading pause() const;
  void resume(const reading& began);

  double slowdown_;
  step_recorder* recorder_;
  seconds clock_cost_;  ///< Of reading the CPU clock, which is no part of the work.
  std::vector<std::array<slot, 5>> slots_;
  reading mark_;
  instant due_;  ///< Where the emulated device is. Oversleeping is made up for against it.
  seconds busy_{};
  seconds waited_{};
};

}  // namespace covey
