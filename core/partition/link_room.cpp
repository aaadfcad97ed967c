#include "core/partition/link_room.hpp"

#include <algorithm>
#include <cmath>

namespace covey {
namespace {

/// Room for more units than this is seldom used up, and counting them multiplies the states.
constexpr double most_units = 24;

/// The bytes that each link on one side of the node carries in the period.
std::vector<double> link_bytes(const partition_problem& problem, std::size_t node,
                               resource_kind side, double period) {
  std::vector<double> links;
  for (std::size_t peer = 0; peer < problem.nodes.size(); ++peer) {
    if (peer == node || (problem.nodes[peer].rate == 0 && problem.relay != peer)) continue;
    const double link = side == resource_kind::egress ? problem.bandwidth[node][peer]
                                                      : problem.bandwidth[peer][node];
    const double rate = std::min(link, problem.nodes[node].interface_bytes_per_second);
    links.push_back(rate == no_limit ? no_limit : rate * period);
  }
  return links;
}

}  // namespace

link_room::link_room(const stage_index& index, std::size_t node, resource_kind side,
                     double period) {
  const auto links = link_bytes(index.problem, node, side, period);
  for (const double bytes : links) most_bytes_ = std::max(most_bytes_, bytes);
  double larger = no_limit;
  for (std::size_t kind = 0; kind < room_.size(); ++kind) {
    double unit = 0;
    for (const auto& tensor : index.problem.tensors) {
      if (tensor.bytes < larger && carries(tensor.bytes)) unit = std::max(unit, tensor.bytes);
    }
    if (unit == 0) return;
    double room = 0;
    for (const double bytes : links) room += std::floor(bytes / unit);
    if (room > most_units) return;
    larger = unit_bytes_[kind] = unit;
    room_[kind] = static_cast<std::uint8_t>(room);
  }
}

bool link_room::add(units& used, double bytes) const {
  if (!carries(bytes)) return false;
  for (std::size_t kind = 0; kind < used.size(); ++kind) {
    used[kind] += static_cast<std::uint8_t>(bytes / unit_bytes_[kind]);
  }
  return within(used, room_);
}

}  // namespace covey
