#pragma once

#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "actors/net/link.hpp"
#include "actors/training/training_run.hpp"

namespace covey {

/// A place in the job, and the node that has taken it.
struct seat {
  node_spec spec;
  std::uint32_t index = 0;  ///< A worker's rank, or a server's shard.
  link connection;
  hello greeting;
  std::optional<worker_ready> ready;
  std::optional<std::uint16_t> port;  ///< Where a server listens.
  bool gone = false;
  farewell parting;

  bool works() const { return spec.role == node_role::worker; }
};

/// Who has which place in a job, and what each is to be told. Ranks follow the job file, never
/// the order of arrival, so that a run does not depend on how its nodes were launched.
class roster {
public:
  /// `job` must outlive the roster.
  explicit roster(const training_job& job);

  std::variant<seat*, refusal> admit(const link& from, const hello& greeting);
  void vacate(seat& place);

  /// Null for a stranger.
  seat* find(const link& from);

  std::vector<seat>& seats() { return seats_; }
  seat& worker(std::uint32_t rank) { return seats_[rank]; }
  std::span<seat> workers() { return std::span(seats_).first(workers_); }
  std::span<seat> servers() { return std::span(seats_).subspan(workers_); }

  worker_assignment assignment_for(const seat& worker) const;
  /// Without a seat: for the shard on the coordinator's own node.
  server_assignment server_assignment_for(const seat* server, const shard_order& first) const;
  run_start start_for(const seat& worker) const;

  /// To the farthest worker. Zero if all are on this machine and no latency is emulated, so that
  /// such a run does not depend on a clock.
  seconds round_trip() const;

  std::uint64_t wire_bytes() const;

  /// From the workers' farewells.
  pace_figures pace() const;

private:
  bool has_own_data(const seat& place) const;

  const training_job& job_;
  std::vector<seat> seats_;  ///< Workers by rank, then servers by shard.
  std::size_t workers_;
  std::map<link, seat*> by_link_;
  std::string machine_ = machine_identity();
};

}  // namespace covey
