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
  figures.may_bundle = job.plans_only ? !job.rules.fresh_items : job.items && job.items->size();
  figures.nodes = {{std::string(coordinator_name)}};
  grow_figures();
  for (const auto& station : nodes.workers()) {
    for (std::uint32_t peer = 0; peer < figures.nodes.size() && job.describes(station.spec);
         ++peer) {
      if (peer == station.index) continue;
      for (const auto& [from, to] :
           {std::pair(station.index, peer), std::pair(peer, station.index)}) {
        const auto limits = job.cluster.limits(figures.nodes[from].name, figures.nodes[to].name);
        const auto rate = limits.send_bytes_per_second;
        figures.bytes_per_second[from][to] = rate > 0 ? rate : gigabit;
        figures.round_trips[from][to] = 2 * limits.receive_latency;
      }
    }
  }
}

void cluster_profiler::grow_figures() {
  while (figures_.nodes.size() <= nodes_.workers().size()) {
    const auto& spec = nodes_.worker(figures_.nodes.size()).spec;
    const bool shares_cores = !spec.is_remote() && spec.slowdown == 1 && !job_.describes(spec);
    figures_.nodes.push_back(
        {spec.name, {}, spec.memory, spec.pins, shares_cores ? spec.threads : 0});
  }
  const auto count = figures_.nodes.size();
  figures_.bytes_per_second.resize(count);
  figures_.round_trips.resize(count);
  for (auto& row : figures_.bytes_per_second) row.resize(count);
  for (auto& row : figures_.round_trips) row.resize(count);
}

void cluster_profiler::add(const cluster_node& station, const registry_ptr& registry) {
  grow_figures();
  if (station.introduction.protocol == 1) figures_.may_bundle = false;
  station.connection.configure(job_.cluster.limits(coordinator_name, station.spec.name), registry,
                               pipeline_link_window);
  send(station.connection, assignment_for(station));
  links_.connect(hub, station.index);
  steps_[station.index] = step::assigned;
  is_measuring_ = true;
}

void cluster_profiler::remove(const cluster_node& station, const link& connection) {
  steps_.erase(station.index);
  dialers_.erase(station.index);
  probe_.abandon(connection);
  links_.remove_node(station.index);
  figures_.nodes[station.index].layer_seconds.clear();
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
  for (const auto& peer : nodes_.workers()) {
    task.limits.push_back(job_.cluster.limits(spec.name, peer.spec.name));
  }
  if (station.index == job_.source) {
    task.input = job_.input;
    task.model_inputs = job_.model->inputs();
  }
  return task;
}

std::set<std::uint32_t> cluster_profiler::stations_at(step reached) const {
  std::set<std::uint32_t> stations;
  for (const auto& [station, at] : steps_) {
    if (at == reached) stations.insert(station);
  }
  return stations;
}

std::set<std::uint32_t> cluster_profiler::awaited() const {
  auto stations = links_.senders();
  stations.merge(std::set(dialers_));
  stations.merge(stations_at(step::assigned));
  stations.merge(stations_at(step::timing));
  return stations;
}

bool cluster_profiler::advance() {
  is_measuring_ = is_measuring_ || !links_.is_idle();
  if (!is_measuring_) return false;
  if (dialers_.empty()) start_probing();
  if (dialers_.empty() && stations_at(step::assigned).empty()) start_dialling();
  for (const auto& [from, to] : links_.start_probes()) {
    from == hub ? probe_.start(to, nodes_.worker(to).connection)
                : send(nodes_.worker(from).connection, gauge_order{to});
  }
  if (links_.is_idle()) start_timing();
  is_measuring_ = !awaited().empty();
  return !is_measuring_;
}

/// A new station dials all the others, and they dial it.
void cluster_profiler::start_dialling() {
  const auto fresh = stations_at(step::listening);
  if (fresh.empty()) return;
  for (auto& [station, reached] : steps_) {
    dial_order order;
    for (const auto& peer : nodes_.workers()) {
      if (peer.index == station || peer.port == 0 ||
          !(fresh.contains(station) || fresh.contains(peer.index)))
        continue;
      order.peers.push_back({peer.index,
                             peer.spec.is_remote() ? peer.connection.meter().remote.host : "",
                             peer.port});
    }
    send(nodes_.worker(station).connection, std::move(order));
    dialers_.insert(station);
    if (reached == step::listening) reached = step::dialling;
  }
}

void cluster_profiler::start_probing() {
  const auto fresh = stations_at(step::dialling);
  std::vector all{hub};
  for (auto& [station, reached] : steps_) {
    if (reached == step::dialling) reached = step::probing;
    if (reached >= step::probing) all.push_back(station);
  }
  links_.add_nodes(fresh, all);
}

void cluster_profiler::start_timing() {
  for (auto& [index, reached] : steps_) {
    if (reached == step::probing) reached = step::linked;
    if (reached != step::linked || !layer_probe_) continue;
    const auto& station = nodes_.worker(index);
    if (!station.spec.is_remote()) {
      if (const auto known = local_timings_.find(station.spec.threads);
          known != local_timings_.end()) {
        adopt(station, known->second);
        continue;
      }
      if (std::ranges::any_of(stations_at(step::timing),
                              [&](auto other) { return !nodes_.worker(other).spec.is_remote(); }))
        continue;
    }
    reached = step::timing;
    send(station.connection,
         probe_order{*layer_probe_, station.spec.memory.value_or(0), job_.generation.has_value()});
  }
}

void cluster_profiler::expect(const cluster_node& station, step reached) const {
  const auto found = steps_.find(station.index);
  if (found == steps_.end() || found->second != reached)
    throw protocol_error("node {} sent a measurement that was not requested", station.index);
}

void cluster_profiler::on(cluster_node& from, station_ready ready) {
  expect(from, step::assigned);
  from.port = ready.port;
  steps_[from.index] = step::listening;
}

void cluster_profiler::on(cluster_node& from, const peers_reached& reached) {
  if (dialers_.erase(from.index) == 0)
    throw protocol_error("node {} has dialled unasked", from.index);
  for (const auto peer : reached.peers) {
    if (peer != from.index && steps_.contains(peer)) links_.connect(from.index, peer);
  }
}

void cluster_profiler::on(cluster_node& /*from*/, const gauge_reading& reading) {
  if (const auto figure = probe_.on(reading)) note(hub, *figure);
}

void cluster_profiler::note(std::uint32_t from, const link_figure& figure) {
  if (!is_measure(figure.bytes_per_second) || !is_measure(figure.round_trip.count()) ||
      !links_.note_probe({from, figure.peer}, figure.bytes_per_second, figure.round_trip)) {
    throw protocol_error("it measured {} bytes a second and {} s to node {}",
                         figure.bytes_per_second, figure.round_trip.count(), figure.peer);
  }
}

void cluster_profiler::measure_layers(const model_outline& model, const file_id& probe) {
  layers_ = model.layers.size();
  layer_probe_ = probe;
  is_measuring_ = true;
  for (const auto& station : nodes_.workers()) {
    if (!station.reserved) continue;
    const auto rate = station.spec.flops_per_second.value_or(1) / station.spec.slowdown;
    for (const auto& layer : model.layers)
      figures_.nodes[station.index].layer_seconds.push_back(layer.flops / rate);
  }
}

void cluster_profiler::on(cluster_node& from, const layer_timings& timings) {
  expect(from, step::timing);
  const auto check = [&](const std::vector<double>& times, std::size_t wanted) {
    if (times.size() != wanted || !std::ranges::all_of(times, is_measure))
      throw protocol_error("it sent {} times for {} layers, or one that is no duration",
                           times.size(), layers_);
  };
  check(timings.layer_seconds, layers_);
  check(timings.row_shares, job_.generation ? layers_ : 0);
  check(timings.prompt_shares, job_.generation ? layers_ : 0);
  if (!from.spec.is_remote()) local_timings_[from.spec.threads] = timings;
  adopt(from, timings);
}

void cluster_profiler::adopt(const cluster_node& station, const layer_timings& timings) {
  auto& node = figures_.nodes[station.index];
  node.layer_seconds = timings.layer_seconds;
  for (auto& time : node.layer_seconds) time *= station.spec.slowdown;
  node.row_shares = timings.row_shares;
  node.prompt_shares = timings.prompt_shares;
  if (!station.spec.memory && timings.free_memory > 0) node.memory = timings.free_memory;
  steps_[station.index] = step::ready;
}

}  // namespace covey
