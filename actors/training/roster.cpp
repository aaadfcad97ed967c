#include "actors/training/roster.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/sync/timing/running_median.hpp"

namespace covey {

roster::roster(const training_job& job)
    : job_(job), workers_(job.cluster.count(node_role::worker)) {
  for (const auto role : {node_role::worker, node_role::server}) {
    std::uint32_t index = role == node_role::worker ? 0 : 1;
    for (const auto& spec : job.cluster.nodes) {
      if (spec.role == role) seats_.push_back({spec, index++});
    }
  }
}

std::variant<seat*, refusal> roster::admit(const link& from, const hello& greeting) {
  if (greeting.protocol != protocol_version) {
    return refusal{fmt::format("it is covey {} (protocol {}), and the coordinator {} (protocol {})",
                               greeting.version, greeting.protocol, COVEY_VERSION,
                               protocol_version)};
  }
  const auto open = [](const seat& place) {
    return !place.connection && place.spec.launch == launch_kind::join;
  };
  auto place = std::ranges::find_if(seats_, [&](auto& s) { return s.spec.name == greeting.name; });
  if (place != seats_.end() && place->connection) {
    return refusal{fmt::format("\"{}\" has joined already", greeting.name)};
  }
  if (place == seats_.end()) {
    place = std::ranges::find_if(
        seats_, [&](auto& s) { return open(s) && (greeting.name.empty() || !s.spec.named); });
  }
  if (place == seats_.end()) {
    std::vector<std::string> wanted;
    for (const auto& s : seats_) {
      if (open(s)) wanted.push_back(s.spec.name);
    }
    if (wanted.empty()) return refusal{"the job has no free place"};
    return refusal{fmt::format("the job has no node \"{}\"; it is waiting for {}", greeting.name,
                               fmt::join(wanted, ", "))};
  }
  if (place->works() && !greeting.has_data && place->spec.data.empty() &&
      job_.data.source.empty()) {
    return refusal{"it has no data: give it --data, or give the job a data.source"};
  }
  place->connection = from;
  place->greeting = greeting;
  return by_link_[from] = &*place;
}

void roster::vacate(seat& place) {
  by_link_.erase(place.connection);
  place.connection = {};
}

seat* roster::find(const link& from) {
  const auto found = by_link_.find(from);
  return found == by_link_.end() ? nullptr : found->second;
}

bool roster::has_own_data(const seat& place) const {
  return place.greeting.has_data || !place.spec.data.empty();
}

worker_assignment roster::assignment_for(const seat& worker) const {
  auto data = job_.data;
  if (has_own_data(worker)) {
    data.source = worker.spec.data;
    data.split.kind = split_kind::iid;
  } else {
    const auto shares = [&](const seat& place) { return !has_own_data(place); };
    data.share = std::ranges::count_if(std::span(seats_).first(worker.index), shares);
    data.shares = std::ranges::count_if(std::span(seats_).first(workers_), shares);
  }
  return {.name = worker.spec.name,
          .rank = worker.index,
          .settings = job_.settings,
          .data = data,
          .threads = worker.spec.threads,
          .slowdown = worker.spec.slowdown,
          .to_coordinator = job_.cluster.limits(worker.spec.name, coordinator_name)};
}

server_assignment roster::server_assignment_for(const seat* server,
                                                const shard_order& first) const {
  server_assignment task{
      .name = std::string(coordinator_name), .settings = job_.settings, .first_order = first};
  if (server != nullptr) {
    task.name = server->spec.name;
    task.shard = server->index;
    task.to_coordinator = job_.cluster.limits(task.name, coordinator_name);
    if (server->spec.launch != launch_kind::join) task.listen_host = job_.cluster.listen.host;
  }
  for (const auto& worker : std::span(seats_).first(workers_)) {
    task.to_workers.push_back(job_.cluster.limits(task.name, worker.spec.name));
  }
  return task;
}

run_start roster::start_for(const seat& worker) const {
  run_start start{job_.settings.optimizer.total_steps};
  for (const auto& server : std::span(seats_).subspan(workers_)) {
    const bool local = server.spec.launch != launch_kind::join;
    start.servers.push_back({local ? "" : server.connection.meter().remote.host,
                             server.port.value_or(0),
                             job_.cluster.limits(worker.spec.name, server.spec.name)});
  }
  return start;
}

seconds roster::round_trip() const {
  seconds longest{};
  for (const auto& worker : std::span(seats_).first(workers_)) {
    const auto& name = worker.spec.name;
    longest = std::max(longest, job_.cluster.limits(name, coordinator_name).receive_latency +
                                    job_.cluster.limits(coordinator_name, name).receive_latency);
    if (machine_.empty() || worker.greeting.machine != machine_) {
      longest = std::max(longest, worker.connection.meter().sample().round_trip);
    }
  }
  return longest;
}

std::uint64_t roster::wire_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& place : seats_) {
    if (place.connection) bytes += place.connection.meter().bytes() + place.parting.server_bytes;
  }
  return bytes;
}

pace_figures roster::pace() const {
  running_median steps;
  running_median predictions;
  pace_figures most;
  for (const auto& worker : std::span(seats_).first(workers_)) {
    const auto& parting = worker.parting;
    if (parting.step > seconds::zero()) steps.add(parting.step);
    if (parting.predicted_step > seconds::zero()) predictions.add(parting.predicted_step);
    most.predicted_step = std::max(most.predicted_step, parting.predicted_step);
    most.planning_time = std::max(most.planning_time, parting.planning_time);
  }
  const auto strategy = job_.settings.strategy;
  const bool in_step = strategy == strategy_kind::sync || strategy == strategy_kind::fda;
  return {steps.value(), in_step ? most.predicted_step : predictions.value(), most.planning_time};
}

}  // namespace covey
