#pragma once

#include <fmt/core.h>
#include <atomic>

#include "apps/serve/http_server.hpp"

namespace covey {

/// Holds one slot of the request queue until it is destroyed.
class queue_slot {
public:
  queue_slot(std::atomic<std::size_t>& taken, std::size_t limit) : taken_(taken) {
    auto count = taken.load();
    do {
      if (count >= limit)
        throw http_error(429, fmt::format("the queue of {} requests is full; try again", limit));
    } while (!taken.compare_exchange_weak(count, count + 1));
  }
  queue_slot(const queue_slot&) = delete;
  queue_slot& operator=(const queue_slot&) = delete;
  ~queue_slot() { --taken_; }

private:
  std::atomic<std::size_t>& taken_;
};

}  // namespace covey
