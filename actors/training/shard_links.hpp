#pragma once

#include "actors/cluster/membership.hpp"
#include "actors/shell.hpp"
#include "actors/training/training_run.hpp"

namespace covey {

struct shard_start {
  std::vector<float> weights;  ///< Not used if the run resumes.
  /// For a shard of protocol 1, which knows no manifest, and builds the model as a worker does.
  std::function<void(const cluster_node&)> send_model;
};

/// The coordinator's way to its shards. Shard 0 is an actor on the same node, and the rest are
/// behind links. The references must outlive this.
class shard_links {
public:
  shard_links(caf::actor_system& system, const training_job& job, membership& nodes,
              registry_ptr registry)
      : system_(system), job_(job), nodes_(nodes), registry_(std::move(registry)) {}

  /// Assigns each shard, and sends it the checkpoint's arrays, or else the initial weights.
  void start(const parent_actor& coordinator, const model_manifest& manifest, shard_start setup);
  void stop() const;

  /// Attaches the worker to shard 0, and tells it where the others are.
  void connect(const cluster_node& worker, std::uint32_t incarnation) const;

  void send_to_all(const message& content) const;
  /// Passes a worker's message to shard 0.
  void forward(received mail) const { caf::anon_send(local_, std::move(mail)); }

private:
  void send(std::uint32_t shard, message content) const;
  shard_assignment assignment_for(const std::string& name, const model_manifest& manifest) const;

  caf::actor_system& system_;
  const training_job& job_;
  membership& nodes_;
  registry_ptr registry_;
  link_owner local_;
};

}  // namespace covey
