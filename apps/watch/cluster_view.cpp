#include "apps/watch/cluster_view.hpp"

#include <algorithm>
#include <cmath>

#include "core/watch/timeline.hpp"

namespace covey {
namespace {

/// Counts arrive as doubles, but are printed as integers.
json figure(double value) {
  const bool whole = std::abs(value) < 9e15 && value == std::floor(value);
  return whole ? json(static_cast<std::int64_t>(value)) : json(value);
}

json actor_json(const actor_report& actor) {
  json fields{{"role", actor.role},
              {"state", actor.state},
              {"waits_for", actor.waits_for.empty() ? json() : json(actor.waits_for)},
              {"mailbox", actor.mailbox},
              {"messages", actor.messages},
              {"bytes", actor.bytes},
              {"busy_seconds", actor.busy.count()}};
  for (const auto& [name, value] : actor.facts) {
    if (fields.contains(name)) continue;
    if (const auto* number = std::get_if<double>(&value)) fields[name] = figure(*number);
    if (const auto* text = std::get_if<std::string>(&value)) fields[name] = *text;
    if (const auto* list = std::get_if<std::vector<double>>(&value)) {
      fields[name] = json::array();
      for (const auto each : *list) fields[name].push_back(figure(each));
    }
  }
  return fields;
}

json link_json(const node_report& node, const link_report& link) {
  return {{"from", node.name},
          {"to", link.peer},
          {"sent_bytes", link.sent},
          {"received_bytes", link.received},
          {"send_bytes_per_second", std::round(link.send_rate)},
          {"receive_bytes_per_second", std::round(link.receive_rate)},
          {"bandwidth", link.bandwidth > 0 ? json(std::round(link.bandwidth)) : json()},
          {"round_trip_ms", milliseconds(link.round_trip)}};
}

/// The byte counts of a summary. The coordinator counts its own links, and every other node counts
/// what it has sent to nodes other than the coordinator.
json bytes_json(const cluster_report& cluster) {
  auto bytes = json::object();
  for (const std::string kind : {"up", "down", "monitor", "wire"}) {
    for (const auto* role : {"coordinator", "pipeline"}) {
      const auto* count = number_in(cluster.front(), role, kind + "_bytes");
      if (count == nullptr) continue;
      auto total = *count;
      for (std::size_t at = 1; at < cluster.size() && kind == "wire"; ++at) {
        for (const auto& link : cluster[at].links) {
          if (link.peer != cluster.front().name) total += static_cast<double>(link.sent);
        }
      }
      bytes[kind] = figure(total);
    }
  }
  return bytes;
}

json bars_json(std::vector<timed_span> spans) {
  constexpr std::size_t columns = 150;
  const auto rounded = [](instant time) {
    return std::round(1e3 * milliseconds(time.time_since_epoch())) / 1e3;
  };
  auto bars = json::array();
  for (const auto& span : coarsened(std::move(spans), columns)) {
    bars.push_back({name_of(span.kind), rounded(span.begin), rounded(span.end), span.first_layer,
                    span.last_layer});
  }
  return bars;
}

}  // namespace

actor_report as_actor(const link_report& link) {
  return {"link",
          link.queued > 0 ? "sending" : "open",
          link.queued > 0 ? "room on the wire" : "",
          link.queued,
          link.messages,
          link.sent + link.received,
          link.busy,
          {{"peer", link.peer},
           {"send_bytes_per_second", std::round(link.send_rate)},
           {"receive_bytes_per_second", std::round(link.receive_rate)},
           {"round_trip_ms", milliseconds(link.round_trip)}}};
}

const double* number_in(const node_report& node, std::string_view role, std::string_view name) {
  const auto actor = std::ranges::find(node.actors, role, &actor_report::role);
  if (actor == node.actors.end()) return nullptr;
  const auto found = std::ranges::find(actor->facts, name, &fact::name);
  return found != actor->facts.end() ? std::get_if<double>(&found->value) : nullptr;
}

json cluster_json(const cluster_report& cluster) {
  auto nodes = json::array();
  auto links = json::array();
  for (const auto& node : cluster) {
    auto actors = json::array();
    const bool present = node.status == node_status::up || node.status == node_status::silent;
    if (present) {
      for (const auto& actor : node.actors) actors.push_back(actor_json(actor));
      for (const auto& link : node.links) {
        actors.push_back(actor_json(as_actor(link)));
        links.push_back(link_json(node, link));
      }
    }
    nodes.push_back({{"name", node.name},
                     {"role", node.role},
                     {"status", name_of(node.status)},
                     {"pid", node.pid != 0 ? json(node.pid) : json()},
                     {"age_seconds", node.age.count()},
                     {"actors", std::move(actors)}});
  }
  return {{"nodes", std::move(nodes)},
          {"links", std::move(links)},
          {"bytes", cluster.empty() ? json::object() : bytes_json(cluster)}};
}

json timelines_json(const cluster_report& cluster) {
  auto all = json::array();
  for (const auto& node : cluster) {
    if (node.status != node_status::up || node.planned.empty()) continue;
    all.push_back({{"worker", node.name},
                   {"planned", bars_json(node.planned)},
                   {"measured", bars_json(measured_exchange(cluster, node))}});
  }
  return all;
}

}  // namespace covey
