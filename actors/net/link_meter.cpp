#include "actors/net/link_meter.hpp"

#include <algorithm>
#include <utility>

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

link_report link_meter::report() const {
  const std::scoped_lock lock(mutex_);
  auto report = report_;
  report.sent = sent_;
  report.received = received_;
  report.round_trip = sample_.round_trip;
  report.transfer_time = sample_.pulled.time;
  return report;
}

void link_meter::note_turn(instant began, instant ended, std::size_t queued) {
  const std::scoped_lock lock(mutex_);
  ++report_.messages;
  report_.busy += ended - began;
  report_.queued = queued;
  if (ended >= rated_ + seconds(0.9)) update_rates(ended);  // An idle link has its heartbeats.
}

void link_meter::update_rates(instant time) {
  const auto elapsed = (time - std::exchange(rated_, time)).count();
  const auto rate = [&](std::uint64_t& before, std::uint64_t total) {
    return static_cast<double>(total - std::exchange(before, total)) / elapsed;
  };
  report_.send_rate = rate(report_.sent, sent_);
  report_.receive_rate = rate(report_.received, received_);
  if (const auto [bytes, took] = std::exchange(long_transfers_, {}); took > seconds::zero()) {
    report_.bandwidth = bytes / took.count();
  }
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

instant link_meter::note_transfer(const transfer_stamp& stamp, std::size_t bytes, instant arrived) {
  const std::scoped_lock lock(mutex_);
  const auto began = std::max(last_arrival_, stamp.queued + offset_);
  sample_.pulled.bytes += static_cast<double>(bytes);
  sample_.pulled.time += std::max(arrived - began, seconds::zero());
  if (constexpr std::size_t long_enough = 16 << 10; bytes >= long_enough && arrived > began) {
    long_transfers_.bytes += static_cast<double>(bytes);
    long_transfers_.time += arrived - began;
  }
  sample_.pushed = stamp.received;
  last_arrival_ = arrived;
  return std::min(arrived, began);
}

}  // namespace covey
