#include "actors/net/link_meter.hpp"

#include <algorithm>

namespace covey {

seconds link_meter::recent_least::add(seconds value) {
  constexpr std::size_t kept = 16;
  values_.push_back(value);
  if (values_.size() > kept) values_.pop_front();
  return std::ranges::min(values_);
}

link_sample link_meter::sample() const {
  const std::scoped_lock lock(mutex_);
  return sample_;
}

void link_meter::note_round_trip(seconds time) {
  const std::scoped_lock lock(mutex_);
  sample_.round_trip = round_trips_.add(time);
}

void link_meter::forget_round_trips() {
  const std::scoped_lock lock(mutex_);
  round_trips_ = {};
}

void link_meter::note_handover(seconds time) {
  const std::scoped_lock lock(mutex_);
  sample_.handover = handovers_.add(time);
}

void link_meter::note_peer_clock(instant sent, instant arrived) {
  const std::scoped_lock lock(mutex_);
  offset_ = offsets_.add(arrived - sent);
}

void link_meter::note_transfer(const transfer_stamp& stamp, std::size_t bytes, instant arrived) {
  const std::scoped_lock lock(mutex_);
  const auto began = std::max(last_arrival_, stamp.queued + offset_);
  sample_.pulled.bytes += static_cast<double>(bytes);
  sample_.pulled.time += std::max(arrived - began, seconds::zero());
  sample_.pushed = stamp.received;
  last_arrival_ = arrived;
}

}  // namespace covey
