#include "actors/net/waiting_room.hpp"

#include <algorithm>

namespace covey {

void waiting_room::enter(int connection, seconds patience) {
  if (guests_.size() == capacity) {
    evict_(guests_.front().connection);
    guests_.pop_front();
  }
  guests_.push_back({connection, patience});
}

void waiting_room::leave(int connection) {
  guests_.remove_if([&](const guest& each) { return each.connection == connection; });
}

void waiting_room::pass(seconds time) {
  allowance_ = std::min(max_warnings, allowance_ + time / time_for_a_warning);
  const auto overdue = [](const guest& each) { return each.patience < seconds::zero(); };
  for (auto& each : guests_) {
    each.patience -= time;
    if (overdue(each)) evict_(each.connection);
  }
  guests_.remove_if(overdue);
}

void waiting_room::warn(const std::string& text) {
  if (!warn_ || allowance_ < 1 || text == last_warning_) return;
  allowance_ -= 1;
  last_warning_ = text;
  warn_(text);
}

}  // namespace covey
