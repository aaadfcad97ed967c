#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/units.hpp"

namespace covey {

/// What a job cannot go on without.
struct job_wait {
  std::string whom;
  std::uint64_t progress = 0;  ///< The wait begins anew when this passes its highest so far.
  seconds allowance{};         ///< What the awaited work is expected to take at most.
};

/// Times a job's waits. It reads no clock.
class wait_clock {
public:
  enum class verdict : std::uint8_t { wait, remind, give_up };

  explicit wait_clock(seconds limit) : limit_(limit) {}

  /// Call it often. Reminders come after a minute, and then at doubling intervals.
  verdict check(const std::optional<job_wait>& wait, instant time) {
    if (!wait || !since_ || wait->progress > progress_) {
      since_ = time;
      reminder_ = first_reminder;
      if (wait) progress_ = wait->progress;
      return verdict::wait;
    }
    const auto overdue = time - *since_ - wait->allowance;
    if (overdue > limit_) {
      since_.reset();
      return verdict::give_up;
    }
    if (overdue < reminder_) return verdict::wait;
    reminder_ *= 2;
    return verdict::remind;
  }

  seconds limit() const { return limit_; }

private:
  static constexpr seconds first_reminder{60};

  seconds limit_;
  seconds reminder_ = first_reminder;
  std::optional<instant> since_;
  std::uint64_t progress_ = 0;
};

}  // namespace covey
