#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <string>

#include "core/units.hpp"

namespace covey {

/// The connections to one listener that have not introduced themselves. It bounds their number,
/// their time, and what is said about them. It reads no clock, and belongs to the network thread.
class waiting_room {
public:
  /// Far more than real nodes need, since each waits for only two round trips.
  static constexpr std::size_t capacity = 256;
  /// Several times a handshake and a greeting.
  static constexpr std::size_t max_bytes = 16 << 10;
  static constexpr double max_warnings = 20;
  static constexpr seconds time_for_a_warning{10};

  /// `evict` is given a connection that has lost its place, and is to end it.
  waiting_room(std::function<void(int)> evict, std::function<void(const std::string&)> warn)
      : evict_(std::move(evict)), warn_(std::move(warn)) {}

  /// In a full room the oldest makes way, so idle connections cannot lock a real node out.
  void enter(int connection, seconds patience);
  void leave(int connection);
  void pass(seconds time);

  /// Leaves out repeats, and whatever is beyond the allowance.
  void warn(const std::string& text);

private:
  struct guest {
    int connection;
    seconds patience;
  };

  std::function<void(int)> evict_;
  std::function<void(const std::string&)> warn_;
  std::list<guest> guests_;
  std::string last_warning_;
  double allowance_ = max_warnings;
};

}  // namespace covey
