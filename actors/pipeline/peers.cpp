#include "actors/pipeline/peers.hpp"

#include <fmt/core.h>
#include "core/pipeline/node_memory.hpp"

namespace covey {

peers::peers(const station_assignment& task, registry_ptr registry, link coordinator)
    : task_(task), registry_(std::move(registry)), coordinator_(std::move(coordinator)) {
  configure(hub, coordinator_);
}

void peers::dialled(std::uint32_t peer, const link& connection) {
  if (!connection) return answered();
  greeted_[connection] = peer;
  connection.send(pipeline_message(peer_greeting{task_.run, task_.index}));
}

bool peers::greet(const link& from, const peer_greeting& greeting) {
  const auto peer = greeting.index;
  const auto asked = greeted_.find(from);
  const bool ours = greeting.run == task_.run && peer != hub && peer <= max_workers;
  if (!ours || (asked != greeted_.end() && asked->second != peer)) {
    lose(from);
    return false;
  }
  known_[from] = peer;
  configure(peer, from);  // First, since the peer may probe the link as soon as it is answered.
  if (asked == greeted_.end()) from.send(pipeline_message(peer_greeting{task_.run, task_.index}));
  if (asked != greeted_.end()) {
    greeted_.erase(asked);
    dialled_.push_back(from);
    reached_.peers.push_back(peer);
    answered();
  }
  return true;
}

void peers::lose(const link& connection) {
  if (greeted_.erase(connection) > 0) return answered();
  if (const auto known = known_.extract(connection)) {
    coordinator_.send(pipeline_message(peer_lost{known.mapped()}));
  }
}

link peers::to(std::uint32_t node) const {
  if (node == hub) return coordinator_;
  for (const auto& [connection, peer] : known_) {
    if (peer == node) return connection;
  }
  return {};
}

std::vector<link> peers::table(const std::vector<std::uint32_t>& direct) const {
  std::vector<link> links(task_.limits.size(), coordinator_);
  for (const auto node : direct) {
    const auto connection = to(node);
    if (!connection) continue;
    links.resize(std::max<std::size_t>(links.size(), node + 1), coordinator_);
    links[node] = connection;
  }
  return links;
}

std::uint64_t peers::bytes() const {
  std::uint64_t sum = 0;
  for (const auto& connection : dialled_) sum += connection.meter().bytes();
  return sum;
}

void peers::configure(std::uint32_t peer, const link& connection) const {
  // The job says nothing of a newcomer.
  auto limits = task_.limits[peer < task_.limits.size() ? peer : hub];
  if (peer >= task_.limits.size()) limits.peer = fmt::format("station {}", peer);
  connection.configure(limits, registry_, pipeline_link_window);
}

void peers::answered() {
  if (--unanswered_ == 0) coordinator_.send(pipeline_message(reached_));
}

}  // namespace covey
