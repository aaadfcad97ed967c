#include "actors/pipeline/crew.hpp"

#include <algorithm>
#include <random>

#include "actors/seating.hpp"
#include "core/pipeline/node_memory.hpp"

namespace covey {

crew::crew(const pipeline_job& job, registry_ptr registry)
    : job_(job), registry_(std::move(registry)) {
  std::random_device random;
  run_ = std::uint64_t{random()} << 32 | random();
  for (const auto& spec : job.cluster.nodes) {
    seats_.push_back({static_cast<std::uint32_t>(seats_.size() + 1), spec, job.describes(spec)});
  }
}

std::variant<station_seat*, refusal> crew::admit(const link& from, const hello& greeting) {
  std::vector<place> places;
  places.reserve(seats_.size());
  for (const auto& seat : seats_) places.push_back({&seat.spec, seat.described || seat.connection});
  const auto chosen = choose_place(places, from, greeting);
  if (const auto* refused = std::get_if<refusal>(&chosen)) return *refused;
  auto& seat = seats_[std::get<std::size_t>(chosen)];
  seat.connection = from;
  return by_link_[from] = &seat;
}

void crew::vacate(station_seat& seat) {
  by_link_.erase(seat.connection);
  seat.connection = {};
}

bool crew::complete() const {
  return std::ranges::all_of(seats_, [](auto& seat) { return seat.described || seat.connection; });
}

station_seat* crew::find(const link& from) {
  const auto found = by_link_.find(from);
  return found == by_link_.end() ? nullptr : found->second;
}

std::vector<station_seat*> crew::present() {
  std::vector<station_seat*> some;
  for (auto& seat : seats_) {
    if (seat.present()) some.push_back(&seat);
  }
  return some;
}

std::vector<link> crew::links() const {
  std::vector<link> all(1);
  for (const auto& seat : seats_) all.push_back(seat.present() ? seat.connection : link());
  return all;
}

void crew::assign(const station_seat& seat) {
  const auto& spec = seat.spec;
  station_assignment task{.name = spec.name,
                          .index = seat.index,
                          .run = run_,
                          .threads = spec.threads,
                          .slowdown = spec.slowdown,
                          .listens = spec.listens,
                          .listen_host = spec.is_remote() ? "" : job_.cluster.listen.host,
                          .limits = {job_.cluster.limits(spec.name, coordinator_name)}};
  for (const auto& peer : seats_)
    task.limits.push_back(job_.cluster.limits(spec.name, peer.spec.name));
  if (seat.index == job_.source) {
    task.input = job_.input;
    task.model_inputs = job_.model->inputs();
  }
  seat.connection.configure(job_.cluster.limits(coordinator_name, spec.name), registry_,
                            pipeline_link_window);
  seat.tell(std::move(task));
}

dial_order crew::dial_order_for(const station_seat& seat) const {
  dial_order order;
  for (const auto& peer : seats_) {
    if (peer.index == seat.index || peer.port == 0) continue;
    const auto host = peer.spec.is_remote() ? peer.connection.meter().remote.host : "";
    order.peers.push_back({peer.index, host, peer.port});
  }
  return order;
}

std::uint64_t crew::wire_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& seat : seats_) {
    if (seat.connection) bytes += seat.connection.meter().bytes() + seat.peer_bytes;
  }
  return bytes;
}

}  // namespace covey
