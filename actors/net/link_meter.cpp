#include "actors/net/link_meter.hpp"

#include <algorithm>
#include <utility>

namespace covey {

seconds link_meter::windowed_minimum::add(seconds value) {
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

void link_meter::note_handled(instant began, instant ended, std::size_t queued) {
  const std::scoped_lock lock(mutex_);
  ++report_.messages;
  report_.busy += ended - began;
  report_.queued = queued;
  // Heartbeats bring even an idle link here once a second.
  if (ended >= rates_updated_ + seconds(0.9)) update_rates(ended);
}

void link_meter::update_rates(instant time) {
  const auto elapsed = (time - std::exchange(rates_updated_, time)).count();
  const auto rate = [&](std::uint64_t& before, std::uint64_t total) {
    return static_cast<double>(total - std::exchange(before, total)) / elapsed;
  };
  report_.send_rate = rate(report_.sent, sent_);
  report_.receive_rate = rate(report_.received, received_);
  report_.bandwidth = bandwidth_.update(long_transfers_);
}

void link_meter::note_round_trip(seconds time) {
  const std::scoped_lock lock(mutex_);
  sample_.round_trip = round_trips_.add(time);
}

void link_meter::forget_round_trips() {
  const std::scoped_lock lock(mutex_);
  round_trips_ = {};
}

void link_meter::note_peer_clock(instant sent, instant arrived) {
  const std::scoped_lock lock(mutex_);
  offset_ = offsets_.add(arrived - sent);
}

void link_meter::stamp(message& outgoing, instant queued) {
  const auto stamp_blocks = [&](transfer_stamp& stamp) {
    const std::scoped_lock lock(mutex_);
    sample_.handover = handovers_.add(now() - queued);
    stamp = {stamp.queued == instant() ? queued : stamp.queued, sample_.pulled};
  };
  if (auto* update = std::get_if<update_blocks>(&outgoing)) stamp_blocks(update->stamp);
  if (auto* model = std::get_if<model_blocks>(&outgoing)) stamp_blocks(model->stamp);
  auto* inner = std::get_if<pipeline_message>(&outgoing);
  if (auto* part = std::get_if<tensor_part>(inner)) part->queued = queued;
}

std::optional<timed_span> link_meter::note_message(const message& incoming, std::size_t bytes,
                                                   instant arrived) {
  const auto timed = [&](span_kind kind, const transfer_stamp& stamp, std::uint64_t round,
                         std::uint64_t item) {
    return timed_span{.kind = kind,
                      .begin = note_transfer(stamp, bytes, arrived),
                      .end = arrived,
                      .round = round,
                      .step = item,
                      .bytes = bytes};
  };
  if (const auto* update = std::get_if<update_blocks>(&incoming)) {
    return timed(span_kind::push, update->stamp, update->round.number, 0);
  }
  if (const auto* model = std::get_if<model_blocks>(&incoming)) {
    return timed(span_kind::pull, model->stamp, model->round, 0);
  }
  if (const auto* part = std::get_if<tensor_part>(std::get_if<pipeline_message>(&incoming))) {
    return timed(span_kind::tensor, {part->queued}, 0, part->label.item);
  }
  return std::nullopt;
}

std::optional<gauge_reading> link_meter::note_burst(const gauge_part& part, instant arrived) {
  burst_ = burst_ ? burst{burst_->began, burst_->bytes + part.bytes.view.size()} : burst{arrived};
  if (!part.last) return std::nullopt;
  const auto whole = *std::exchange(burst_, std::nullopt);
  return gauge_reading{whole.bytes, arrived - whole.began};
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
