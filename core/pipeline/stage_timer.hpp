#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/pipeline/protocol.hpp"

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
    std::uint32_t items =
        1;  ///< In its bundle. Zero for a run that says nothing of the usual time.
    std::uint32_t more_rows = 0;  ///< As in `pace_report`.
  };

  /// How many times to run the next item. A core that sleeps between items has cold caches, unlike
  /// a busy device, so a slowed stage repeats its first item to find its least time.
  int runs_wanted(std::size_t stage) const { return slowdown_ > 1 && !stages_[stage].warm ? 8 : 1; }

  /// Records a run, and returns when the emulated device would have finished it. That is in the
  /// past unless the stage is slowed.
  instant note(const run& done);

  /// An item's mean time in all stages, if enough have run since the last answer.
  std::optional<pace_report> take_pace(instant time);

private:
  struct record {
    std::uint64_t input_bytes = 0;
    seconds least_cpu = seconds::max();
    bool warm = false;
    seconds sum{};
    std::uint32_t runs = 0;
    double more_rows = 0;
  };

  double slowdown_;
  std::vector<record> stages_;
  instant due_;  ///< The next run counts from here, so that oversleeping does not add up.
  std::optional<instant> since_;
};

}  // namespace covey
