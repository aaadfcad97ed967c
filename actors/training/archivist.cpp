#include "actors/training/archivist.hpp"

#include "messages/checkpoint_file.hpp"
#include "messages/checkpoint_folder.hpp"

namespace covey {
namespace {

class archivist {
public:
  explicit archivist(archive_client client) : client_(std::move(client)) {}

  void handle(const archive_task& task) {
    try {
      std::visit([&](const auto& each) { on(each); }, task);
    } catch (const std::exception& error) {
      end(error.what());
    }
  }

private:
  void on(const new_archive& archive) {
    archive_ = archive;
    writer_.emplace(archive.file);
  }

  void on(const state_blocks& run) {
    if (!writer_) return;
    for (const auto& block : run.blocks) {
      if (block.format != block_format::dense) throw protocol_error("a shard packed its state");
      const std::span values(reinterpret_cast<const float*>(block.bytes.data()),
                             block.bytes.size() / sizeof(float));
      writer_->add(state_piece{run.part, block.index, values});
    }
  }

  void on(const run_checkpoint& manifest) {
    if (!writer_) return;
    if (manifest.reached) writer_->add_array(state_part::reached_model, *manifest.reached->model);
    writer_->add(manifest);
    writer_->publish();
    keep_checkpoints(archive_.file.parent_path(), {archive_.file, archive_.fallback});
    end("");
  }

  void on(drop_archive) { writer_.reset(); }

  void end(std::string error) {
    writer_.reset();
    caf::anon_send(client_, archived{archive_.stamp, std::move(error)});
  }

  archive_client client_;
  new_archive archive_;
  std::optional<checkpoint_writer> writer_;
};

}  // namespace

archivist_actor spawn_archivist(caf::actor_system& system, const registry_ptr& registry,
                                archive_client client) {
  return system.spawn<caf::detached>([gauge = registry->add_actor("archivist"),
                                      client = std::move(client)](archivist_actor::pointer self) {
    gauge->show("", "a checkpoint");
    const auto state = std::make_shared<archivist>(client);
    return gauged<archive_task>(self, gauge, [state](auto& task) { state->handle(task); });
  });
}

}  // namespace covey
