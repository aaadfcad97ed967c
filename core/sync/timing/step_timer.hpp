#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/units.hpp"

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
  step_timer(std::size_t layers, double slowdown);

  void lap(activity part, std::size_t layer);

  /// Runs `wait`, whose time belongs to no part.
  template <class Wait>
  auto idle(Wait wait) {
    const auto began = pause();
    auto result = wait();
    resume(began);
    return result;
  }

  /// The mean lap since `forget`; the last such mean if there was no lap since.
  seconds mean(activity part, std::size_t layer) const;
  void forget();

  /// All laps so far.
  seconds busy() const { return busy_; }

private:
  struct slot {
    seconds sum{};
    std::uint32_t laps = 0;
    seconds earlier_mean{};
    seconds least_cpu = seconds::max();
  };

  struct reading {
    instant wall;
    seconds cpu;
  };

  reading pause() const;
  void resume(const reading& began);

  double slowdown_;
  std::vector<std::array<slot, 5>> slots_;
  reading mark_;
  instant due_;  ///< Where the emulated device is. Oversleeping is made up for against it.
  seconds busy_{};
};

}  // namespace covey
