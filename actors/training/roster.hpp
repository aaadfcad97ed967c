#pragma once

#include <deque>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "actors/net/link.hpp"
#include "actors/training/training_run.hpp"

namespace covey {

/// Never zero. Unlike the seed's streams, it differs from run to run.
std::uint64_t random_stamp();

/// What holds for a seat only while one node has it.
struct occupancy {
  link connection;
  hello greeting;
  bool local = false;  ///< The job started it on this machine.
  std::optional<data_report> data;
  std::optional<worker_ready> ready;
  bool training = false;              ///< It has been sent `run_start`.
  std::optional<std::uint16_t> port;  ///< Where a server listens.
  /// A worker that cannot reach a server: when it is to be dropped, and why.
  std::optional<std::pair<instant, std::string>> stranded;
  bool warned = false;  ///< That it cannot save its state.
};

/// A place in the job, and the node that has taken it.
struct seat : occupancy {
  node_spec spec;
  std::uint32_t index = 0;             ///< A worker's rank, or a server's shard.
  std::uint32_t incarnation = 0;       ///< Counts the nodes that have had the seat.
  std::optional<std::uint32_t> share;  ///< Of the job's data.
  std::uint64_t samples = 0;
  bool failed = false;  ///< Its last node left with an error of its own.
  stop_reply parting;

  bool works() const { return spec.role == node_role::worker; }
  bool launched() const { return spec.launch != launch_kind::join; }
};

/// Who has which place in a job, and what each is to be told. Ranks follow the job file, never
/// the order of arrival, so that a run does not depend on how its nodes were launched.
class roster {
public:
  /// `job` must outlive the roster.
  explicit roster(const training_job& job);

  /// Once shares are dealt, a node with data of its own may get a seat that the job does not list.
  std::variant<seat*, refusal> admit(const link& from, const hello& greeting);

  /// Hangs up.
  void vacate(seat& place);

  /// Null for a stranger.
  seat* find(const link& from);

  bool empty() const { return by_link_.empty(); }
  bool full() const { return by_link_.size() == workers_.size() + servers_.size(); }

  /// Divides the job's data for good, among the workers that have none of their own.
  void deal_shares();
  bool dealt() const { return dealt_; }

  /// The coordinator's data, on which it scores models. Without any, the workers do that.
  std::optional<local_dataset> own_holdings() const;

  /// The coordinator first, and then the workers that have described their data.
  std::vector<data_holder> holders(const std::optional<local_dataset>& own) const;

  static void send_model(const seat& node, const model_assignment& order);

  seat& worker(std::uint32_t rank) { return workers_[rank]; }
  std::deque<seat>& workers() { return workers_; }
  std::deque<seat>& shards() { return servers_; }

  std::uint64_t run() const { return run_; }
  std::uint32_t quorum() const;

  /// Under which the worker saved its part of the resumed checkpoint; zero if it did not.
  std::uint64_t saved_stamp(const seat& worker) const;

  /// By rank. Those that are ready are present, and hold the model if they have this hash.
  std::vector<worker_facts> facts(const std::string& model_hash) const;

  worker_assignment assignment_for(const seat& worker, bool restores) const;
  /// Without a seat: for the shard on the coordinator's own node.
  shard_assignment server_assignment_for(const seat* server) const;
  run_start start_for(const seat& worker) const;

  /// To the farthest worker. Zero if all are on this machine and no latency is emulated, so that
  /// such a run does not depend on a clock.
  seconds round_trip() const;

  std::uint64_t wire_bytes() const;

  /// From the workers' farewells.
  pace_figures pace() const;

private:
  seat& add_worker(const std::string& name);
  std::optional<refusal> check_data(const seat& place, const hello& greeting);

  const training_job& job_;
  data_assignment data_;  ///< The job's, less a default source that it has forgone.
  std::uint64_t run_;
  std::deque<seat> workers_;  ///< By rank. Seats never move.
  std::deque<seat> servers_;  ///< From shard 1 on.
  bool dealt_ = false;
  std::uint64_t past_wire_bytes_ = 0;  ///< Of links that are closed.
  std::map<link, seat*> by_link_;
  std::string machine_ = machine_identity();
};

}  // namespace covey
