#include "actors/net/pending_connections.hpp"

#include <algorithm>

namespace covey {

void pending_connections::add(int connection, seconds time_left) {
  if (entries_.size() == capacity) {
    evict_(entries_.front().connection);
    entries_.pop_front();
  }
  entries_.push_back({connection, time_left});
}

void pending_connections::remove(int connection) {
  entries_.remove_if([&](const entry& each) { return each.connection == connection; });
}

void pending_connections::advance(seconds time) {
  allowance_ = std::min(max_warnings, allowance_ + time / warning_interval);
  const auto overdue = [](const entry& each) { return each.time_left < seconds::zero(); };
  for (auto& each : entries_) {
    each.time_left -= time;
    if (overdue(each)) evict_(each.connection);
  }
  entries_.remove_if(overdue);
}

void pending_connections::warn(const std::string& text) {
  if (!warn_ || allowance_ < 1 || text == last_warning_) return;
  allowance_ -= 1;
  last_warning_ = text;
  warn_(text);
}

}  // namespace covey
