#include "actors/training/roster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <utility>

#include "actors/seating.hpp"
#include "core/sync/model_delivery.hpp"
#include "core/sync/timing/running_median.hpp"

namespace covey {

namespace {

constexpr auto lacks_data = "it has no data: give it --data, or give the job a data.source";

bool has_own_data(const node_spec& spec, const hello& greeting) {
  return greeting.has_data || !spec.data.empty();
}

bool on_this_machine(const node_spec& spec) {
  return spec.launch == launch_kind::in_process || spec.launch == launch_kind::process;
}

}  // namespace

std::uint64_t random_stamp() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(1)(source);
}

roster::roster(const training_job& job)
    : job_(job), data_(job.data), run_(job.resumed ? job.resumed->manifest.run : random_stamp()) {
  for (const auto& spec : job.cluster.nodes) {
    const bool works = spec.role == node_role::worker;
    auto& seats = works ? workers_ : servers_;
    seats.push_back({{}, spec, static_cast<std::uint32_t>(seats.size() + (works ? 0 : 1))});
  }
  if (!job.resumed) return;
  const auto& saved = job.resumed->manifest;
  for (std::size_t rank = 0; rank < saved.workers.size(); ++rank) {
    if (rank == workers_.size()) add_worker(saved.workers[rank].name);
    workers_[rank].share = saved.workers[rank].share;
    workers_[rank].samples = saved.workers[rank].samples;
  }
  const auto shares = [](const seat& worker) { return worker.share.has_value(); };
  if (job.default_data && std::ranges::none_of(workers_, shares)) data_.source.clear();
  dealt_ = true;
  past_wire_bytes_ = saved.committed.wire_bytes;
}

seat& roster::add_worker(const std::string& name) {
  const auto rank = static_cast<std::uint32_t>(workers_.size());
  const node_spec spec{.name = name.empty() ? fmt::format("newcomer-{}", rank + 1) : name,
                       .launch = launch_kind::join};
  return workers_.emplace_back(seat{{}, spec, rank});
}

std::variant<seat*, refusal> roster::admit(const link& from, const hello& greeting) {
  std::vector<seat*> seats;
  std::deque<node_spec> specs;
  std::vector<place> places;
  for (auto* group : {&workers_, &servers_}) {
    for (auto& each : *group) {
      auto& spec = specs.emplace_back(each.spec);
      if (each.incarnation > 0) spec.launch = launch_kind::join;  // Anyone may follow a lost node.
      seats.push_back(&each);
      places.push_back({&spec, !!each.connection});
    }
  }
  auto choice = choose_place(places, from, greeting);
  const bool known = greeting.name == coordinator_name ||
                     std::ranges::count(specs, greeting.name, &node_spec::name) > 0;
  if (std::holds_alternative<refusal>(choice) && dealt_ && greeting.has_data && !known &&
      workers_.size() < max_workers) {
    if (auto refused = check_data({}, greeting)) return *refused;
    choice = seats.size();
    seats.push_back(&add_worker(greeting.name));
  }
  if (const auto* refused = std::get_if<refusal>(&choice)) return *refused;

  auto& chosen = *seats[std::get<std::size_t>(choice)];
  if (auto refused = check_data(chosen, greeting)) return *refused;
  chosen.connection = from;
  chosen.greeting = greeting;
  chosen.local = on_this_machine(chosen.spec) && greeting.machine == machine_;
  ++chosen.incarnation;
  return by_link_[from] = &chosen;
}

/// The default source never mixes with anybody's own.
std::optional<refusal> roster::check_data(const seat& place, const hello& greeting) {
  if (!place.works()) return std::nullopt;
  if (!has_own_data(place.spec, greeting)) {
    if (data_.source.empty()) return refusal{lacks_data};
    if (dealt_ && !place.share)
      return refusal{"its place has no share of the data; give it --data"};
  } else if (job_.default_data && !data_.source.empty()) {
    if (dealt_ || !job_.may_forgo_data()) {
      return refusal{fmt::format(
          "it brings its own data, but the other nodes have none, and would train on {}; give "
          "them data, or give the job a data.source",
          data_.source)};
    }
    data_.source.clear();
    for (auto& worker : workers_) {
      if (!worker.connection) continue;
      worker.connection.send(refusal{lacks_data});
      by_link_.erase(std::exchange(worker.connection, {}));
    }
  }
  return std::nullopt;
}

void roster::vacate(seat& place) {
  if (!place.connection) return;
  place.connection.close();
  past_wire_bytes_ += place.connection.meter().bytes() + place.parting.peer_bytes;
  by_link_.erase(place.connection);
  static_cast<occupancy&>(place) = {};
}

seat* roster::find(const link& from) {
  const auto found = by_link_.find(from);
  return found == by_link_.end() ? nullptr : found->second;
}

void roster::deal_shares() {
  std::uint32_t next = 0;
  for (auto& worker : workers_) {
    if (!has_own_data(worker.spec, worker.greeting)) worker.share = next++;
  }
  dealt_ = true;
}

std::optional<local_dataset> roster::own_holdings() const {
  if (data_.source.empty() && data_.test.empty()) return std::nullopt;
  auto whole = data_;
  whole.shares = 0;
  return local_dataset(std::move(whole));
}

std::vector<data_holder> roster::holders(const std::optional<local_dataset>& own) const {
  std::vector<data_holder> all;
  if (own) all.push_back({std::string(coordinator_name), own->report()});
  for (const auto& worker : workers_) {
    if (worker.data) all.push_back({worker.spec.name, *worker.data});
  }
  return all;
}

void roster::send_model(const seat& node, const model_assignment& order) {
  node.connection.send(order);
  for (auto& run : runs_of_file(order.model)) node.connection.send(std::move(run));
}

std::uint32_t roster::quorum() const {
  return job_.cluster.quorum.value_or(job_.cluster.count(node_role::worker) / 2 + 1);
}

std::uint64_t roster::saved_stamp(const seat& worker) const {
  if (!job_.resumed) return 0;
  const auto& saved = job_.resumed->manifest;
  return worker.index < saved.workers.size() && saved.workers[worker.index].saved ? saved.stamp : 0;
}

std::vector<worker_facts> roster::facts(const std::string& model_hash) const {
  std::vector<worker_facts> all;
  for (const auto& worker : workers_) {
    const auto ready = worker.ready.value_or(worker_ready{});
    all.push_back({.samples = worker.samples,
                   .holds_model = !model_hash.empty() && ready.model_hash == model_hash,
                   .step = ready.step,
                   .present = worker.ready.has_value(),
                   .newcomer = job_.resumed && !ready.restored,
                   .incarnation = worker.incarnation});
  }
  return all;
}

worker_assignment roster::assignment_for(const seat& worker, bool restores) const {
  auto data = data_;
  data.test.clear();
  if (has_own_data(worker.spec, worker.greeting)) {
    data = job_.own_data_of(worker.spec);
  } else {
    data.share = worker.share.value_or(0);
    data.shares = std::ranges::count_if(workers_, [](auto& each) { return !!each.share; });
  }
  return {.name = worker.spec.name,
          .rank = worker.index,
          .settings = job_.settings,
          .data = data,
          .threads = worker.spec.threads,
          .slowdown = worker.spec.slowdown,
          .to_coordinator = job_.cluster.limits(worker.spec.name, coordinator_name),
          .state_folder =
              worker.greeting.machine == machine_ ? job_.checkpoints.folder / "workers" : "",
          .run = run_,
          .restore = restores ? saved_stamp(worker) : 0};
}

shard_assignment roster::server_assignment_for(const seat* server) const {
  shard_assignment task{.name = std::string(coordinator_name), .settings = job_.settings};
  task.restores = job_.resumed.has_value();
  if (job_.resumed) task.first_round = job_.resumed->manifest.committed.syncs;
  if (server != nullptr) {
    task.name = server->spec.name;
    task.shard = server->index;
    task.to_coordinator = job_.cluster.limits(task.name, coordinator_name);
    if (server->local) task.listen_host = job_.cluster.listen.host;
  }
  for (const auto& worker : workers_) {
    task.to_workers.push_back(job_.cluster.limits(task.name, worker.spec.name));
  }
  return task;
}

run_start roster::start_for(const seat& worker) const {
  run_start start{.total_steps = job_.settings.optimizer.total_steps,
                  .incarnation = worker.incarnation};
  for (const auto& server : servers_) {
    start.shards.push_back({server.local ? "" : server.connection.meter().remote.host,
                            server.port.value_or(0),
                            job_.cluster.limits(worker.spec.name, server.spec.name)});
  }
  return start;
}

seconds roster::round_trip() const {
  seconds longest{};
  for (const auto& worker : workers_) {
    if (!worker.connection) continue;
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
  auto bytes = past_wire_bytes_;
  for (const auto& [connection, place] : by_link_) bytes += connection.meter().bytes();
  return bytes;
}

pace_figures roster::pace() const {
  running_median steps;
  running_median predictions;
  pace_figures most;
  for (const auto& worker : workers_) {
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
