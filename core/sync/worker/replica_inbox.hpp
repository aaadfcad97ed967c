#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <mutex>
#include <optional>

#include "core/sync/protocol.hpp"

namespace covey {

/// Unwinds the training thread once its inbox is closed.
class run_stopped : public std::exception {};

/// Where a worker's actor leaves what the training thread will need. Any thread may `put`. The
/// training thread alone takes, and each taking call throws `run_stopped` after `close`.
class replica_inbox {
public:
  void put(const round_plan& plan);
  void put(const verdict& ruling);
  void put(model_run run);
  void put(schedule_change change);
  void close();

  round_plan wait_for_plan();

  /// The round's latest verdict, once it covers `step` or ends the round. Step 0 never waits.
  verdict wait_for_verdict(round_id round, std::uint64_t step);

  packed_block wait_for_block(std::uint64_t round, std::uint32_t index);

  /// The latest one, if any came since the last call. Never waits.
  std::optional<schedule_change> take_schedule();

  void throw_if_closed() const;

private:
  template <class Ready>
  std::unique_lock<std::mutex> wait_until(Ready ready);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> closed_ = false;
  std::deque<round_plan> plans_;
  verdict verdict_;
  std::optional<schedule_change> schedule_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, packed_block> blocks_;
};

}  // namespace covey
