#include "actors/pipeline/profiler.hpp"

#include <algorithm>
#include <cmath>

#include "actors/pipeline/tensor_routing.hpp"
#include "core/error.hpp"
#include "core/pipeline/node_memory.hpp"
#include "core/resources.hpp"

namespace covey {
namespace {

/// For a described node whose job states no bandwidth.
constexpr double gigabit = 125e6;

bool is_measure(double value) { return std::isfinite(value) && value >= 0; }

}  // namespace

cluster_profiler::cluster_profiler(const pipeline_job& job, membership& nodes,
                                   cluster_figures& figures)
    : job_(job), nodes_(nodes), figures_(figures) {
  figures.source = job.source;
  figures.hub_cores = usable_cores();
  figures.nodes = {{std::string(coordinator_name)}};
  for (const auto& spec : job.cluster.nodes) {
    const bool shares_cores = !spec.is_remote() && spec.slowdown == 1 && !job.describes(spec);
    figures.nodes.push_back(
        {spec.name, {}, spec.memory, spec.pins, shares_cores ? spec.threads : 0});
  }
  const auto count = figures.nodes.size();
  figures.bytes_per_second.assign(count, std::vector<double>(count));
  for (const auto& station : nodes.workers()) {
    for (std::uint32_t peer = 0; peer < count && job.describes(station.spec); ++peer) {
      if (peer == station.index) continue;
      for (const auto& [from, to] :
           {std::pair(station.index, peer), std::pair(peer, station.index)}) {
        const auto limits = job.cluster.limits(figures.nodes[from].name, figures.nodes[to].name);
        const auto rate = limits.send_bytes_per_second;
        figures.bytes_per_second[from][to] = rate > 0 ? rate : gigabit;
        figures.round_trip = std::max(figures.round_trip, 2 * limits.receive_latency);
      }
    }
  }
}

bool cluster_profiler::measure_links(const registry_ptr& registry) {
  await_all(answer::port);
  for (const auto* station : nodes_.connected()) {
    station->connection.configure(job_.cluster.limits(coordinator_name, station->spec.name),
                                  registry, pipeline_link_window);
    send(station->connection, assignment_for(*station));
    linked_.insert({{hub, station->index}, {station->index, hub}});
  }
  return awaited_.empty();
}

station_assignment cluster_profiler::assignment_for(const cluster_node& station) const {
  const auto& spec = station.spec;
  station_assignment task{.name = spec.name,
                          .index = station.index,
                          .run = run_,
                          .threads = spec.threads,
                          .slowdown = spec.slowdown,
                          .listens = spec.listens,
                          .listen_host = spec.is_remote() ? "" : job_.cluster.listen.host,
                          .limits = {job_.cluster.limits(spec.name, coordinator_name)}};
  for (const auto& peer : job_.cluster.nodes) {
    task.limits.push_back(job_.cluster.limits(spec.name, peer.name));
  }
  if (station.index == job_.source) {
    task.input = job_.input;
    task.model_inputs = job_.model->inputs();
  }
  return task;
}

dial_order cluster_profiler::dial_order_for(const cluster_node& station) const {
  dial_order order;
  for (const auto& peer : nodes_.workers()) {
    if (peer.index == station.index || peer.port == 0) continue;
    const auto host = peer.spec.is_remote() ? peer.connection.meter().remote.host : "";
    order.peers.push_back({peer.index, host, peer.port});
  }
  return order;
}

bool cluster_profiler::on(cluster_node& from, station_ready ready) {
  from.port = ready.port;
  if (!note_answer(from.index, answer::port)) return false;
  await_all(answer::peers);
  for (const auto* station : nodes_.connected())
    send(station->connection, dial_order_for(*station));
  return false;
}

bool cluster_profiler::on(cluster_node& from, const peers_reached& reached) {
  for (const auto peer : reached.peers) {
    if (peer != hub && peer <= nodes_.workers().size() && nodes_.worker(peer).connection) {
      linked_.insert({{from.index, peer}, {peer, from.index}});
    }
  }
  return note_answer(from.index, answer::peers) && next_round();
}

/// In a round each node sends to one peer and receives from another, so no interface is shared.
bool cluster_profiler::next_round() {
  const auto count = static_cast<std::uint32_t>(figures_.nodes.size());
  awaited_kind_ = answer::link;
  while (awaited_.empty() && ++round_ < count) {
    for (std::uint32_t from = 0; from < count; ++from) {
      const auto to = (from + round_) % count;
      if (!linked_.contains({from, to})) continue;
      awaited_.insert(from);
      from == hub ? probe_.start(to, nodes_.worker(to).connection)
                  : send(nodes_.worker(from).connection, gauge_order{to});
    }
  }
  return awaited_.empty();
}

bool cluster_profiler::on(cluster_node& from, const link_figure& figure) {
  return note(from.index, figure);
}

bool cluster_profiler::on(cluster_node& /*from*/, const gauge_reading& reading) {
  const auto figure = probe_.on(reading);
  return figure && note(hub, *figure);
}

bool cluster_profiler::note(std::uint32_t from, const link_figure& figure) {
  if (!linked_.contains({from, figure.peer}) || !is_measure(figure.bytes_per_second) ||
      !is_measure(figure.round_trip.count())) {
    throw protocol_error("it measured {} bytes a second and {} s to node {}",
                         figure.bytes_per_second, figure.round_trip.count(), figure.peer);
  }
  figures_.bytes_per_second[from][figure.peer] = figure.bytes_per_second;
  figures_.round_trip = std::max(figures_.round_trip, figure.round_trip);
  return note_answer(from, answer::link) && next_round();
}

bool cluster_profiler::measure_layers(const model_outline& model, const file_id& probe) {
  layers_ = model.layers.size();
  awaited_kind_ = answer::layers;
  for (const auto& station : nodes_.workers()) {
    if (station.reserved) {
      const auto rate = station.spec.flops_per_second.value_or(1) / station.spec.slowdown;
      for (const auto& layer : model.layers) {
        figures_.nodes[station.index].layer_seconds.push_back(layer.flops / rate);
      }
    } else if (&timer_of(station) == &station) {
      awaited_.insert(station.index);
      send(station.connection, probe_order{probe, station.spec.memory.value_or(0)});
    }
  }
  return awaited_.empty();
}

bool cluster_profiler::on(cluster_node& from, const layer_timings& timings) {
  if (timings.layer_seconds.size() != layers_ ||
      !std::ranges::all_of(timings.layer_seconds, is_measure)) {
    throw protocol_error("it sent {} times for {} layers, or one that is no duration",
                         timings.layer_seconds.size(), layers_);
  }
  const bool last = note_answer(from.index, answer::layers);
  for (const auto* station : nodes_.connected()) {
    if (&timer_of(*station) != &from) continue;
    auto& times = figures_.nodes[station->index].layer_seconds = timings.layer_seconds;
    for (auto& time : times) time *= station->spec.slowdown;
  }
  return last;
}

/// Nodes on this machine would only disturb each other, so one times the layers for all
/// that have as many threads.
const cluster_node& cluster_profiler::timer_of(const cluster_node& station) const {
  return *std::ranges::find_if(nodes_.workers(), [&](const cluster_node& other) {
    if (station.spec.is_remote()) return &other == &station;
    return !other.reserved && !other.spec.is_remote() && other.spec.threads == station.spec.threads;
  });
}

void cluster_profiler::await_all(answer kind) {
  awaited_kind_ = kind;
  for (const auto* station : nodes_.connected()) awaited_.insert(station->index);
}

bool cluster_profiler::note_answer(std::uint32_t node, answer kind) {
  if (kind != awaited_kind_ || awaited_.erase(node) == 0) {
    throw protocol_error("node {} sent a measurement that was not requested", node);
  }
  return awaited_.empty();
}

}  // namespace covey
