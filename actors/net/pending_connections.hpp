#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <string>

#include "core/units.hpp"

namespace covey {

/// The connections to one listener that have not sent a first message. It limits their number,
/// their time, and the warnings about them. It reads no clock, and belongs to the network thread.
class pending_connections {
public:
  /// Far more than real nodes need, since each waits for only two round trips.
  static constexpr std::size_t capacity = 256;
  /// Several times a handshake and a first message.
  static constexpr std::size_t max_bytes = 16 << 10;
  static constexpr double max_warnings = 20;
  static constexpr seconds warning_interval{10};

  /// `evict` is given each connection that is dropped, and must close it.
  pending_connections(std::function<void(int)> evict, std::function<void(const std::string&)> warn)
      : evict_(std::move(evict)), warn_(std::move(warn)) {}

  /// At capacity the oldest is evicted, so idle connections cannot lock a real node out.
  void add(int connection, seconds time_left);
  void remove(int connection);
  /// Evicts those whose time has run out.
  void advance(seconds time);

  /// Drops repeats, and warnings beyond the rate limit.
  void warn(const std::string& text);

private:
  struct entry {
    int connection;
    seconds time_left;
  };

  std::function<void(int)> evict_;
  std::function<void(const std::string&)> warn_;
  std::list<entry> entries_;
  std::string last_warning_;
  double allowance_ = max_warnings;
};

}  // namespace covey
