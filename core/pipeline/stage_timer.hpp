#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/units.hpp"

namespace covey {

/// Times a station's stages, and can make them take as long as on a weaker device: `slowdown` times
/// the least CPU time that the stage has needed for inputs of that size. It reads no clock.
class stage_timer {
public:
  stage_timer(std::size_t stages, double slowdown) : slowdown_(slowdown), stages_(stages) {}

  struct run {
    std::size_t stage = 0;
    std::uint64_t input_bytes = 0;
    instant ready;  ///< When its inputs were there.
    instant began;
    instant ended;
    seconds cpu{};
  };

  /// How often to run the next item. A core that sleeps between items is cold, which a busy device
  /// is not, so a slowed stage finds its least time by repeating its first item.
  int runs_wanted(std::size_t stage) const { return slowdown_ > 1 && !stages_[stage].warm ? 8 : 1; }

  /// When the device would have finished, which is in the past unless it is slowed.
  instant note(const run& done);

  /// An item's mean time in all stages, if enough have run since the last answer.
  std::optional<seconds> take_mean_time(instant time);

private:
  struct record {
    std::uint64_t input_bytes = 0;
    seconds least_cpu = seconds::max();
    bool warm = false;
    seconds sum{};
    std::uint32_t runs = 0;
  };

  double slowdown_;
  std::vector<record> stages_;
  instant due_;  ///< Oversleeping is made up for against it.
  std::optional<instant> since_;
};

}  // namespace covey
