#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <variant>

#include "actors/cluster/topology.hpp"
#include "actors/net/link.hpp"

namespace covey {

/// What holds for a place only while one node has it.
struct node_connection {
  link connection;
  hello introduction;
  bool on_this_machine = false;
  std::uint16_t port = 0;  ///< Where it listens for other nodes. Zero if it does not.
  bool stopping = false;   ///< It has been told to stop.
};

/// A place in a job, and the node that has it.
struct cluster_node : node_connection {
  node_spec spec;
  std::uint32_t index = 0;  ///< A worker's rank, a station's number, or a shard's.
  bool reserved = false;    ///< It only describes a device, and no node may take it.
  bool was_taken = false;
  std::uint32_t offers = 0;  ///< To scripts that have only asked.
  stop_reply reply;
  // While the job starts.
  std::uint32_t quick_losses = 0;  ///< In a row, each soon after the one before.
  std::optional<instant> last_loss;
  std::string trouble;  ///< Why it was last lost or refused.

  bool is_worker() const { return spec.role == node_role::worker; }
  /// The job started it on this machine.
  bool is_local() const { return on_this_machine && !spec.is_remote(); }
};

/// For a message: `"shed", "porch" and 3 more`.
std::string names_of(const std::vector<cluster_node*>& nodes);

/// Never zero. Unlike the seed's streams, it differs from run to run.
std::uint64_t random_id();

/// What a job asks of a node, beyond a free place.
struct join_rules {
  std::uint32_t protocol = oldest_protocol;
  std::string protocol_reason;  ///< Why the job needs more than the oldest.
  bool scripts = false;         ///< The workers are scripts, and no others.
  /// A worker may get a place that the job does not list.
  bool takes_newcomers = false;
  bool newcomers_need_data = true;
  /// Returns why the node may not have that place. A newcomer's is blank. May be empty.
  std::function<std::optional<std::string>(const cluster_node&, const hello&)> check;
};

/// Which node has which place in a job. Places follow the job file, never the order of arrival, so
/// that a run does not depend on how its nodes were launched. References to them stay valid.
class membership {
public:
  /// Workers count from `first_index`, and shards from 1: shard 0 is on the coordinator's node.
  explicit membership(const topology& cluster, std::uint32_t first_index = 0);

  /// A node that only asks is told its place, which stays free, though others are offered first.
  std::variant<cluster_node*, refusal> admit(const link& from, const hello& introduction,
                                             const join_rules& rules);
  cluster_node& add_worker(const std::string& name);

  /// Frees the place, and closes its link. With a refusal, the node is told why first.
  void release(cluster_node& node, const std::optional<refusal>& reason = {});

  /// Null for a link that has not been admitted.
  cluster_node* find(const link& from) const;

  cluster_node& worker(std::uint32_t index) { return workers_.at(index - first_index_); }
  std::deque<cluster_node>& workers() { return workers_; }
  std::deque<cluster_node>& shards() { return shards_; }
  /// The workers, and then the shards.
  std::vector<cluster_node*> all();
  std::vector<cluster_node*> connected();

  /// The places that are neither taken nor reserved.
  std::vector<cluster_node*> absent();
  /// Every place is taken or reserved.
  bool full() { return absent().empty(); }

  /// On all links so far, and on those between the nodes that have replied to `stop`.
  std::uint64_t wire_bytes() const;

private:
  std::uint32_t first_index_;
  std::deque<cluster_node> workers_;
  std::deque<cluster_node> shards_;
  std::map<link, cluster_node*> by_link_;
  std::uint64_t closed_bytes_ = 0;
  std::string machine_;
  cluster_node next_newcomer_;  ///< As it was last offered.
};

}  // namespace covey
