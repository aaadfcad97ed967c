#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <variant>

#include "core/sync/protocol.hpp"

namespace covey {

/// Unwinds a step whose round is void, or whose run is over.
class step_interrupted : public std::exception {};

/// One that comes before the end of a round makes that round void.
using session_request = std::variant<round_plan, save_request, unmask_request>;

/// A request whose blocks have all come, and how long after it the last of them did.
struct complete_request {
  session_request request;
  seconds download{};
};

/// Where messages wait for a session's thread. Any thread may `put`. The session alone takes, and
/// each call that waits throws `step_interrupted` after `close`. It has no deadline of its own:
/// whoever holds the links closes it when the coordinator falls silent.
class session_inbox {
public:
  void put(const session_request& request);
  void put(const verdict& latest);
  void put(model_blocks run);
  void put(schedule_change change);
  void close();
  bool closed() const { return closed_; }
  bool has_request() const { return has_requests_; }

  session_request wait_for_request();

  /// The next request, which stays in the inbox.
  session_request peek_request();

  /// Waits for something that is kept elsewhere, and whose keeper calls `notify`. False if the
  /// inbox is closed first.
  bool wait_for(const std::function<bool()>& ready);
  void notify();

  /// Has every wait call `poll` this often. What that throws ends the wait.
  void poll_while_waiting(std::function<void()> poll, std::chrono::milliseconds interval);

  /// The round's latest verdict, once it covers `step` or ends the round. Step 0 never waits.
  /// Throws `step_interrupted` if a request comes first.
  verdict wait_for_verdict(round_id round, std::uint64_t step);

  packed_block wait_for_block(std::uint64_t round, std::uint32_t index);

  /// The next request, if it needs no waiting: a plan that is newer than version `held` needs that
  /// many blocks.
  std::optional<complete_request> take_complete_request(std::uint32_t blocks,
                                                        std::optional<std::uint64_t> held);

  verdict latest_verdict();

  /// Counts the requests, verdicts and blocks that have been put.
  std::uint64_t arrivals() const { return arrivals_; }

  /// The latest one, if any came since the last call. Never waits.
  std::optional<schedule_change> take_schedule();

  /// If it is closed, or holds a request.
  void throw_if_interrupted() const;

private:
  template <class Content>
  struct arrived {
    Content content;
    instant time;
  };

  template <class Ready>
  std::unique_lock<std::mutex> wait_until(Ready ready);

  std::function<void()> poll_;
  std::chrono::milliseconds poll_interval_{};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> has_requests_ = false;
  std::atomic<std::uint64_t> arrivals_ = 0;
  std::deque<arrived<session_request>> requests_;
  verdict verdict_;
  std::optional<schedule_change> schedule_;
  std::map<std::pair<std::uint64_t, std::uint32_t>, arrived<packed_block>> blocks_;
};

}  // namespace covey
