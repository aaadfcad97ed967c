#include "core/pipeline/link_survey.hpp"

#include <algorithm>

namespace covey {
namespace {

/// A node is probed against so many on each side of it in a ring. With five nodes, that is all.
constexpr std::size_t neighbours = 2;

/// Tensors share a link's interfaces and wait for threads, so they never see its whole rate.
constexpr double slow_share = 0.6;
constexpr double busy_share = 0.3;
constexpr seconds longest_pause{600};

}  // namespace

void link_survey::connect(std::uint32_t node, std::uint32_t peer) {
  links_.try_emplace({node, peer});
  links_.try_emplace({peer, node});
}

void link_survey::disconnect(std::uint32_t node, std::uint32_t peer) {
  for (const auto& link : {node_pair(node, peer), node_pair(peer, node)}) {
    links_.erase(link);
    std::erase(queued_, link);
    figures_.bytes_per_second[link.first][link.second] = 0;
    figures_.round_trips[link.first][link.second] = {};
  }
}

void link_survey::add_nodes(const std::set<std::uint32_t>& fresh,
                            const std::vector<std::uint32_t>& all) {
  for (std::size_t distance = 1; distance <= neighbours && distance < all.size(); ++distance) {
    for (const auto step : {distance, all.size() - distance}) {
      for (std::size_t at = 0; at < all.size(); ++at) {
        const node_pair link(all[at], all[(at + step) % all.size()]);
        if (fresh.contains(link.first) || fresh.contains(link.second)) queue(link);
      }
    }
  }
  // A node that reaches none of its neighbours still has the hub.
  for (const auto node : fresh) {
    if (std::ranges::any_of(queued_, [&](auto link) { return link.first == node; })) continue;
    queue({node, hub});
    queue({hub, node});
  }
}

void link_survey::remove_node(std::uint32_t node) {
  for (std::uint32_t peer = 0; peer < figures_.nodes.size(); ++peer) disconnect(node, peer);
  // A station that sends to it will still answer.
  std::erase_if(running_,
                [&](auto link) { return link.first == node || link == node_pair(hub, node); });
  if (is_idle()) estimate();
}

void link_survey::queue(node_pair link) {
  if (links_.contains(link) && !running_.contains(link) && std::ranges::count(queued_, link) == 0)
    queued_.push_back(link);
}

bool link_survey::verify(const pipeline_plan& plan) {
  const auto before = queued_.size();
  const auto check = [&](node_pair link) {
    if (const auto known = links_.find(link); known != links_.end() && !known->second.is_measured)
      queue(link);
  };
  for (const auto& lane : plan.lanes) {
    auto from = figures_.source;
    for (const auto& stage : lane) check({std::exchange(from, stage.node), stage.node});
    check({from, hub});
  }
  return queued_.size() > before;
}

void link_survey::check_again(node_pair link, known_link& known, instant time) {
  if (time < known.next_check) return;
  if (time > known.next_check + longest_pause) known.pause = known_link().pause;
  known.next_check = time + known.pause;
  known.pause = std::min(2 * known.pause, longest_pause);
  queue(link);
}

void link_survey::note_usage(std::uint32_t to, const link_usage& usage, instant time) {
  const auto known = links_.find({usage.peer, to});
  if (known != links_.end() && usage.busy > busy_share &&
      usage.bytes_per_second < slow_share * figures_.bytes_per_second[usage.peer][to]) {
    check_again(known->first, known->second, time);
  }
}

void link_survey::retry_slow_links(instant time) {
  for (auto& [link, known] : links_) {
    if (figures_.bytes_per_second[link.first][link.second] < slow_share * known.fastest)
      check_again(link, known, time);
  }
}

std::vector<node_pair> link_survey::start_probes() {
  std::vector<node_pair> started;
  std::erase_if(queued_, [&](node_pair link) {
    if (std::ranges::any_of(running_, [&](auto other) {
          return other.first == link.first || other.second == link.second;
        }))
      return false;
    running_.insert(started.emplace_back(link));
    return true;
  });
  return started;
}

bool link_survey::note_probe(node_pair link, double bytes_per_second, seconds round_trip) {
  if (running_.erase(link) == 0) return false;
  if (const auto known = links_.find(link); known != links_.end()) {
    known->second.is_measured = true;
    known->second.fastest = std::max(known->second.fastest, bytes_per_second);
    figures_.bytes_per_second[link.first][link.second] = bytes_per_second;
    figures_.round_trips[link.first][link.second] = round_trip;
  }
  if (is_idle()) estimate();
  return true;
}

/// A link is taken to be as good as its two ends have shown themselves to be. An estimate that is
/// too high is found out when a plan uses it; one that is too low never would be.
void link_survey::estimate() {
  const auto count = figures_.nodes.size();
  std::vector<double> sends(count);
  std::vector<double> receives(count);
  std::vector<seconds> nearest(count, seconds::max());
  for (const auto& [link, known] : links_) {
    const auto [from, to] = link;
    if (!known.is_measured) continue;
    sends[from] = std::max(sends[from], figures_.bytes_per_second[from][to]);
    receives[to] = std::max(receives[to], figures_.bytes_per_second[from][to]);
    for (const auto end : {from, to})
      nearest[end] = std::min(nearest[end], figures_.round_trips[from][to]);
  }
  for (const auto& [link, known] : links_) {
    const auto [from, to] = link;
    if (known.is_measured) continue;
    const auto rate = figures_.bytes_per_second[from][to] = std::min(sends[from], receives[to]);
    if (rate > 0) figures_.round_trips[from][to] = std::max(nearest[from], nearest[to]);
    if (rate == 0 && (from == hub || to == hub)) queue(link);
  }
}

std::set<std::uint32_t> link_survey::senders() const {
  std::set<std::uint32_t> nodes;
  for (const auto& [from, to] : running_) nodes.insert(from == hub ? to : from);
  return nodes;
}

}  // namespace covey
