#pragma once

#include <mutex>
#include <optional>
#include <string_view>

#include "core/watch/report.hpp"

namespace covey {

/// An actor's state and counters, which can be read while the actor is busy. Any thread may call
/// it.
class actor_gauge {
public:
  explicit actor_gauge(std::string role) { report_.role = std::move(role); }

  /// Marks the actor as busy with one message for as long as this object lives.
  class turn {
  public:
    turn(actor_gauge& gauge, std::size_t mailbox, std::size_t bytes);
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    ~turn();

  private:
    actor_gauge& gauge_;
  };

  /// With an empty `state`, the report says "busy" or "idle", and has `waits_for` only when idle.
  void show(std::string_view state, std::string_view waits_for = {});
  void set(std::string_view name, fact::content value);

  /// Counts work that the actor does on another thread.
  void add_busy(seconds time);

  actor_report report() const;

private:
  mutable std::mutex mutex_;
  actor_report report_;
  std::optional<instant> turn_began_;
};

/// Shortens a list for `waits_for`: "shed, gate and 3 more".
std::string some_of(const std::vector<std::string>& names);

}  // namespace covey
