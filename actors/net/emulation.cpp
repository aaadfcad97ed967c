#include "actors/net/emulation.hpp"

#include <algorithm>
#include <array>

#include "actors/net/framing.hpp"

namespace covey {
namespace {

constexpr double packet_payload = 1448;
constexpr double packet_headers = 66;

constexpr seconds chunk_time{0.002};

/// Links take turns on an interface, and the lengths of their chunks give them these shares. Real
/// TCP flows are about this unequal, so some workers have their model early and push while the
/// others still pull. With equal shares, steps came out 7 to 15% longer than on shaped links.
constexpr std::array shares{1.3, 0.7, 1.0};

/// A busy link makes up for a timer that fired this late, as its interface would have gone on
/// sending. Longer stalls are real ones, for lack of credit.
constexpr seconds max_timer_lateness{0.02};

seconds wire_time(std::size_t bytes, double bytes_per_second) {
  const auto payload = static_cast<double>(bytes);
  const auto packets = std::max(1.0, payload / packet_payload);
  return seconds((payload + packets * packet_headers) / bytes_per_second);
}

}  // namespace

link_emulation::link_emulation(const link_limits& limits,
                               std::shared_ptr<network_interface> interface)
    : limits_(limits),
      interface_(std::move(interface)),
      share_(shares[interface_->links++ % shares.size()]) {}

std::size_t link_emulation::chunk_bytes() const {
  if (limits_.send_bytes_per_second <= 0) return max_chunk_bytes;
  const auto even = std::clamp(limits_.send_bytes_per_second * chunk_time.count(),
                               2 * packet_payload, max_chunk_bytes / shares[0]);
  return static_cast<std::size_t>(even * share_);
}

instant link_emulation::depart(std::size_t bytes, instant queued, instant now) {
  if (limits_.send_bytes_per_second <= 0) return now;
  const auto ready = std::max({queued, path_free_, now - max_timer_lateness});
  path_free_ = ready + wire_time(bytes, limits_.send_bytes_per_second);
  if (limits_.interface_bytes_per_second > 0) {
    auto& free = interface_->egress_free;
    free = std::max(ready, free) + wire_time(bytes, limits_.interface_bytes_per_second);
    path_free_ = std::max(path_free_, free);
  }
  return path_free_;
}

instant link_emulation::arrive(std::size_t bytes, instant now) {
  // The sender has spent the chunk's own time already, so it waits here only for other senders.
  if (limits_.interface_bytes_per_second > 0) {
    auto& free = interface_->ingress_free;
    now = free = std::max(now, free + wire_time(bytes, limits_.interface_bytes_per_second));
  }
  return now + limits_.receive_latency;
}

}  // namespace covey
