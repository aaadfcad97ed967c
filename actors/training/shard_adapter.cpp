#include "actors/training/shard_adapter.hpp"

#include "actors/cluster/file_transfer.hpp"
#include "actors/training/shard.hpp"
#include "core/graph/model.hpp"
#include "core/sync/shard/shard_model.hpp"
#include "core/train/graph_manifest.hpp"

namespace covey {

link_owner spawn_shard_adapter(caf::actor_system& system, const shard_assignment& task,
                               const registry_ptr& registry, const link& coordinator,
                               const parent_actor& parent) {
  const auto shard = std::make_shared<link_owner>();
  const auto start = [=, &system](const model_assignment& assigned) {
    auto built = load_model(assigned.model, task.settings.seed);
    auto whole = task;
    whole.manifest = manifest_of(built.model);
    *shard = spawn_shard(system, whole, registry, coordinator, parent);
    if (task.restores) return;
    const auto initial = std::make_shared<const std::vector<float>>(std::move(built.parameters));
    const block_map blocks(built.model.layout, task.settings.shards);
    for (auto& part : initial_blocks(blocks, task.shard, initial)) {
      caf::anon_send(*shard, received{coordinator, std::move(part)});
    }
  };
  const auto files = std::make_shared<file_fetcher>(coordinator);
  const auto handle = [=](received& mail) {
    if (*shard) return caf::anon_send(*shard, std::move(mail));
    if (mail.from != coordinator) return mail.from.close();
    if (auto* model = std::get_if<model_assignment>(&mail.content)) {
      return files->fetch_model(std::move(*model), start);
    }
    if (const auto* part = std::get_if<file_run>(&mail.content)) return files->on(*part);
    if (std::holds_alternative<stop>(mail.content)) caf::anon_send(parent, upward{stop_reply{}});
  };
  return system.spawn([=]() -> link_owner::behavior_type {
    return {[=](received& mail) { reporting_to(parent, [&] { handle(mail); }); },
            [](const link_lost&) {}};
  });
}

}  // namespace covey
