#include "actors/pipeline/profiler.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace covey {
namespace {

/// For a described node whose job states no bandwidth.
constexpr double gigabit = 125e6;

bool is_measure(double value) { return std::isfinite(value) && value >= 0; }

}  // namespace

cluster_profiler::cluster_profiler(const pipeline_job& job, crew& stations,
                                   cluster_figures& figures)
    : crew_(stations), figures_(figures) {
  figures.source = job.source;
  figures.nodes = {{std::string(coordinator_name)}};
  for (const auto& spec : job.cluster.nodes) {
    figures.nodes.push_back({spec.name, {}, spec.memory, spec.pins});
  }
  const auto count = figures.nodes.size();
  figures.bytes_per_second.assign(count, std::vector<double>(count));
  for (const auto& seat : stations.seats()) {
    for (std::uint32_t peer = 0; peer < count && seat.described; ++peer) {
      if (peer == seat.index) continue;
      for (const auto& [from, to] : {std::pair(seat.index, peer), std::pair(peer, seat.index)}) {
        const auto limits = job.cluster.limits(figures.nodes[from].name, figures.nodes[to].name);
        const auto rate = limits.send_bytes_per_second;
        figures.bytes_per_second[from][to] = rate > 0 ? rate : gigabit;
        figures.round_trip = std::max(figures.round_trip, 2 * limits.receive_latency);
      }
    }
  }
}

bool cluster_profiler::measure_links() {
  await_all(answer::port);
  for (const auto* seat : crew_.present()) {
    crew_.assign(*seat);
    linked_.insert({{hub, seat->index}, {seat->index, hub}});
  }
  return awaited_.empty();
}

bool cluster_profiler::on(station_seat& from, station_ready ready) {
  from.port = ready.port;
  if (!heard(from.index, answer::port)) return false;
  await_all(answer::peers);
  for (const auto* seat : crew_.present()) seat->tell(crew_.dial_order_for(*seat));
  return false;
}

bool cluster_profiler::on(station_seat& from, const peers_reached& reached) {
  for (const auto peer : reached.peers) {
    if (peer != hub && peer <= crew_.seats().size() && crew_.station(peer).present()) {
      linked_.insert({{from.index, peer}, {peer, from.index}});
    }
  }
  return heard(from.index, answer::peers) && next_round();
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
      from == hub ? probe_.start(to, crew_.station(to).connection)
                  : crew_.station(from).tell(gauge_order{to});
    }
  }
  return awaited_.empty();
}

bool cluster_profiler::on(station_seat& from, const link_figure& figure) {
  return note(from.index, figure);
}

bool cluster_profiler::on(station_seat& /*from*/, const gauge_reading& reading) {
  const auto figure = probe_.on(reading);
  return figure && note(hub, *figure);
}

bool cluster_profiler::note(std::uint32_t from, const link_figure& figure) {
  if (!linked_.contains({from, figure.peer}) || !is_measure(figure.bytes_per_second) ||
      !is_measure(figure.round_trip.count())) {
    throw protocol_error("its figure for a link makes no sense");
  }
  figures_.bytes_per_second[from][figure.peer] = figure.bytes_per_second;
  figures_.round_trip = std::max(figures_.round_trip, figure.round_trip);
  return heard(from, answer::link) && next_round();
}

bool cluster_profiler::measure_layers(const model_outline& model, const file_id& probe) {
  layers_ = model.layers.size();
  awaited_kind_ = answer::layers;
  for (const auto& seat : crew_.seats()) {
    if (seat.described) {
      const auto rate = seat.spec.flops_per_second.value_or(1) / seat.spec.slowdown;
      for (const auto& layer : model.layers) {
        figures_.nodes[seat.index].layer_seconds.push_back(layer.flops / rate);
      }
    } else if (&timer_of(seat) == &seat) {
      awaited_.insert(seat.index);
      seat.tell(probe_order{probe, seat.spec.memory.value_or(0)});
    }
  }
  return awaited_.empty();
}

bool cluster_profiler::on(station_seat& from, const layer_timings& timings) {
  if (timings.layer_seconds.size() != layers_ ||
      !std::ranges::all_of(timings.layer_seconds, is_measure)) {
    throw protocol_error("its times for the layers make no sense");
  }
  const bool last = heard(from.index, answer::layers);
  for (const auto* seat : crew_.present()) {
    if (&timer_of(*seat) != &from) continue;
    auto& times = figures_.nodes[seat->index].layer_seconds = timings.layer_seconds;
    for (auto& time : times) time *= seat->spec.slowdown;
  }
  return last;
}

/// Nodes on this machine would only disturb each other, so one times the layers for all its like.
const station_seat& cluster_profiler::timer_of(const station_seat& seat) const {
  return *std::ranges::find_if(crew_.seats(), [&](const station_seat& other) {
    if (seat.spec.is_remote()) return &other == &seat;
    return !other.described && !other.spec.is_remote() && other.spec.threads == seat.spec.threads;
  });
}

void cluster_profiler::await_all(answer kind) {
  awaited_kind_ = kind;
  for (const auto* seat : crew_.present()) awaited_.insert(seat->index);
}

bool cluster_profiler::heard(std::uint32_t node, answer kind) {
  if (kind != awaited_kind_ || awaited_.erase(node) == 0) {
    throw protocol_error("it answered what nobody had asked");
  }
  return awaited_.empty();
}

}  // namespace covey
