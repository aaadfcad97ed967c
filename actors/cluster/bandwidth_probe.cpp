#include "actors/cluster/bandwidth_probe.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/watch/speed_estimator.hpp"

namespace covey {
namespace {

constexpr std::size_t first_burst = 16 << 10;
constexpr std::size_t largest_burst = 8 << 20;
constexpr seconds long_enough{0.06};

/// Never written, so it takes no memory.
std::array<std::byte, max_part_bytes> filler{};

}  // namespace

void bandwidth_probe::start(std::uint32_t peer, link to) {
  peer_ = peer;
  to_ = std::move(to);
  rates_.clear();
  send_burst(first_burst);
}

std::optional<link_figure> bandwidth_probe::on(const gauge_reading& reading) {
  if (!to_) return std::nullopt;
  const auto rate = speed_estimator().update(
      {static_cast<double>(reading.bytes), std::max(reading.time, seconds(1e-6))});
  if (!rates_.empty() || reading.time >= long_enough || sent_ >= largest_burst) {
    rates_.push_back(rate);
    if (rates_.size() < 3) {
      send_burst(sent_);
      return std::nullopt;
    }
    std::ranges::sort(rates_);
    return link_figure{peer_, rates_[1], std::exchange(to_, {}).meter().sample().round_trip};
  }
  const auto sent = static_cast<double>(sent_);
  const auto wanted = std::clamp(1.5 * long_enough.count() * rate, 1.5 * sent, 8 * sent);
  send_burst(std::min(largest_burst, static_cast<std::size_t>(wanted)));
  return std::nullopt;
}

std::optional<link_figure> bandwidth_probe::abandon(const link& lost) {
  if (to_ != lost) return std::nullopt;
  to_ = {};
  return link_figure{peer_};
}

void bandwidth_probe::send_burst(std::size_t bytes) {
  sent_ = bytes;
  const auto size = std::min(max_part_bytes, bytes / 8);
  for (auto left = bytes / size; left-- > 0;) {
    to_.send(pipeline_message(gauge_part{left == 0, {std::span(filler).first(size)}}));
  }
}

}  // namespace covey
