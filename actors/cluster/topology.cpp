#include "actors/cluster/topology.hpp"

#include <algorithm>

namespace covey {
namespace {

std::optional<double> interface_rate(const topology& cluster, std::string_view name) {
  const auto node = std::ranges::find(cluster.nodes, name, &node_spec::name);
  const bool own = node != cluster.nodes.end() && node->bytes_per_second;
  return own ? node->bytes_per_second : cluster.bytes_per_second;
}

pair_spec pair_between(const topology& cluster, std::string_view from, std::string_view to) {
  pair_spec found;
  for (const auto& pair : cluster.pairs) {
    if (pair.from == from && pair.to == to) return pair;
    if (pair.from == to && pair.to == from) found = pair;
  }
  return found;
}

}  // namespace

link_limits topology::limits(std::string_view node, std::string_view peer) const {
  const auto own = interface_rate(*this, node);
  double slowest = 0;
  for (const auto& rate :
       {own, interface_rate(*this, peer), pair_between(*this, node, peer).bytes_per_second}) {
    if (rate && (slowest == 0 || *rate < slowest)) slowest = *rate;
  }
  return {own.value_or(0), slowest, pair_between(*this, peer, node).latency.value_or(latency),
          std::string(peer)};
}

seconds topology::time_to_launch() const {
  const bool by_ssh = std::ranges::count(nodes, launch_kind::ssh, &node_spec::launch) > 0;
  return std::min(max_wait, std::max(3 * timeout, seconds(by_ssh ? 60 : 10)));
}

bool topology::limits_links() const {
  return bytes_per_second || latency > seconds::zero() || !pairs.empty() ||
         std::ranges::any_of(nodes,
                             [](const auto& node) { return node.bytes_per_second.has_value(); });
}

bool topology::emulated() const {
  return limits_links() ||
         std::ranges::any_of(nodes, [](const auto& node) { return node.slowdown > 1; });
}

std::uint32_t topology::count(node_role role) const {
  return std::ranges::count(nodes, role, &node_spec::role);
}

}  // namespace covey
