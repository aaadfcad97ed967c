#include "actors/training/shard_links.hpp"

#include "actors/training/shard.hpp"
#include "core/sync/shard/shard_model.hpp"
#include "messages/checkpoint_file.hpp"

namespace covey {
namespace {

constexpr std::size_t snapshot_window = 4 << 20;

}  // namespace

void shard_links::start(const parent_actor& coordinator, const model_manifest& manifest,
                        shard_start setup) {
  const block_map blocks(manifest.layout(), job_.settings.shards);
  const auto initial = std::make_shared<const std::vector<float>>(std::move(setup.weights));
  const auto send_initial = [&](std::uint32_t shard) {
    if (job_.resumed) return;
    for (auto& part : initial_blocks(blocks, shard, initial)) send(shard, std::move(part));
  };
  local_ = spawn_shard(system_, assignment_for(std::string(coordinator_name), manifest), registry_,
                       {}, coordinator);
  send_initial(0);
  for (const auto& node : nodes_.shards()) {
    const bool builds = node.introduction.protocol == 1;
    auto task = assignment_for(node.spec.name, builds ? model_manifest{} : manifest);
    task.shard = node.index;
    task.to_coordinator = job_.cluster.limits(task.name, coordinator_name);
    if (node.is_local()) task.listen_host = job_.cluster.listen.host;
    node.connection.configure(job_.cluster.limits(coordinator_name, task.name), registry_,
                              snapshot_window);
    node.connection.send(std::move(task));
    builds ? setup.send_model(node) : send_initial(node.index);
  }
  if (!job_.resumed) return;
  read_checkpoint(job_.resumed->file, [&](const state_piece& piece) {
    if (piece.part == state_part::reached_model) return;
    send(blocks.at(piece.index).shard,
         state_blocks{
             job_.resumed->state.stamp, piece.part, {pack_dense(piece.index, piece.values)}});
  });
}

shard_assignment shard_links::assignment_for(const std::string& name,
                                             const model_manifest& manifest) const {
  shard_assignment task{.name = name,
                        .settings = job_.settings,
                        .first_round = job_.resumed ? job_.resumed->state.committed.syncs : 0,
                        .restores = job_.resumed.has_value(),
                        .manifest = manifest};
  for (const auto& worker : nodes_.workers()) {
    task.to_workers.push_back(job_.cluster.limits(name, worker.spec.name));
  }
  return task;
}

void shard_links::stop() const {
  if (local_) caf::anon_send_exit(local_, caf::exit_reason::user_shutdown);
}

void shard_links::connect(const cluster_node& worker, std::uint32_t incarnation) const {
  forward({worker.connection, attach{worker.index, incarnation}});
  run_start start{.total_steps = job_.settings.optimizer.total_steps, .incarnation = incarnation};
  for (const auto& shard : nodes_.shards()) {
    start.shards.push_back({shard.is_local() ? "" : shard.connection.meter().remote.host,
                            shard.port, job_.cluster.limits(worker.spec.name, shard.spec.name)});
  }
  worker.connection.send(std::move(start));
}

void shard_links::send(std::uint32_t shard, message content) const {
  if (shard == 0) return forward({{}, std::move(content)});
  const auto& node = nodes_.shards().at(shard - 1);
  if (node.connection) node.connection.send(std::move(content));
}

void shard_links::send_to_all(const message& content) const {
  for (auto shard = job_.settings.shards; shard-- > 0;) send(shard, content);
}

}  // namespace covey
