#pragma once

#include <mutex>
#include <optional>
#include <string_view>

#include "core/watch/report.hpp"

namespace covey {

/// Where an actor keeps its figures, so that they can be read while it is in the middle of
/// something long. Any thread may call it.
class actor_gauge {
public:
  explicit actor_gauge(std::string role) { report_.role = std::move(role); }

  /// The handling of one message, which lasts as long as this object.
  class turn {
  public:
    turn(actor_gauge& gauge, std::size_t mailbox, std::size_t bytes);
    turn(const turn&) = delete;
    turn& operator=(const turn&) = delete;
    ~turn();

  private:
    actor_gauge& gauge_;
  };

  /// Without a state of its own, an actor is "busy" or "idle". The latter has `waits_for`.
  void show(std::string_view state, std::string_view waits_for = {});
  void set(std::string_view name, fact::content value);

  /// For work that it does on another thread.
  void add_busy(seconds time);

  actor_report report() const;

private:
  mutable std::mutex mutex_;
  actor_report report_;
  std::optional<instant> turn_began_;
};

/// For `waits_for`: "shed, gate and 3 more".
std::string some_of(const std::vector<std::string>& names);

}  // namespace covey
