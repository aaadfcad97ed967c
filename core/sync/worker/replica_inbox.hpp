#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <variant>

#include "core/sync/protocol.hpp"

namespace covey {

/// Unwinds the training thread once its inbox is closed.
class run_stopped : public std::exception {};

/// Unwinds a round once the next order has come, which before its end can only mean it is void.
class round_superseded : public std::exception {};

using replica_order = std::variant<round_plan, save_request>;

/// Where a worker's actor leaves what the training thread will need. Any thread may `put`. The
/// training thread alone takes, and each taking call throws `run_stopped` after `close`.
class replica_inbox {
public:
  void put(const replica_order& order);
  void put(const verdict& ruling);
  void put(model_blocks run);
  void put(schedule_change change);
  void close();
  bool closed() const { return closed_; }

  replica_order wait_for_order();

  /// For a thread that has nothing more to do. Does not throw.
  void wait_until_closed();

  /// The round's latest verdict, once it covers `step` or ends the round. Step 0 never waits.
  /// Throws `round_superseded`.
  verdict wait_for_verdict(round_id round, std::uint64_t step);

  packed_block wait_for_block(std::uint64_t round, std::uint32_t index);

  /// The latest one, if any came since the last call. Never waits.
  std::optional<schedule_change> take_schedule();

  /// Throws `run_stopped` or `round_superseded`.
  void throw_if_overtaken() const;

private:
  template <class Ready>
  std::unique_lock<std::mutex> wait_until(Ready ready);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> has_orders_ = false;
  std::deque<replica_order> orders_;
  verdict verdict_;
  std::optional<schedule_change> schedule_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, packed_block> blocks_;
};

}  // namespace covey
