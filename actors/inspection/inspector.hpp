#pragma once

#include "actors/cluster/topology.hpp"
#include "actors/inspection/inspection_client.hpp"
#include "actors/net/link.hpp"
#include "actors/net/node_registry.hpp"

// Every node has an inspector. It has a thread of its own, and links hand it its messages
// directly, so it answers whatever the node's other actors are doing.

namespace covey {

/// For a node that has joined a job. It ends when nobody has a handle to it any more.
link_owner spawn_inspector(caf::actor_system& system, registry_ptr registry);

/// A handle to the inspector on the coordinator's node, which asks all the others. It answers
/// `inspection` and any link that opens with an `inspection_request`: a `node_report` for each
/// node, and then `stop`.
class cluster_inspector {
public:
  cluster_inspector(caf::actor_system& system, const topology& cluster,
                    inspection_client& inspection);

  const registry_ptr& registry() const { return registry_; }

  /// For `accept_links`.
  link_owner actor() const { return caf::actor_cast<link_owner>(actor_); }

  /// With `former_name`, it replaces the node of that name.
  void add_node(const node_spec& node, const link& connection,
                const std::string& former_name = "") const;

  /// The round that a timeline is to show.
  void committed(std::uint64_t round) const { *round_ = round; }

  /// Ends it, after it has handled the reports that have already arrived.
  void stop() const;

private:
  registry_ptr registry_ = std::make_shared<node_registry>();
  std::shared_ptr<std::atomic<std::uint64_t>> round_ =
      std::make_shared<std::atomic<std::uint64_t>>(0);
  caf::actor actor_;
};

}  // namespace covey
