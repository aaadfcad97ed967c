#include "actors/training/checkpoint_writer.hpp"

#include "messages/checkpoint_file.hpp"

namespace covey {
namespace {

class checkpoint_writer {
public:
  checkpoint_writer(const training_job& job, checkpoint_client client)
      : folder_(job.checkpoints.folder),
        newest_(job.resumed ? job.resumed->file : ""),
        client_(std::move(client)) {}

  void handle(const auto& task) {
    try {
      on(task);
    } catch (const std::exception& error) {
      answer(error.what());
    }
  }

private:
  void on(const write_checkpoint& task) {
    if (const auto* start = std::get_if<begin_checkpoint>(&task.part)) {
      stamp_ = start->stamp;
      file_.emplace(path_ = checkpoint_path(folder_, start->step));
    } else if (const auto* state = std::get_if<state_blocks>(&task.part); state && file_) {
      for (const auto& block : state->blocks) add(state->part, block);
    } else {
      file_.reset();
    }
  }

  void add(state_part part, const packed_block& block) {
    if (block.format != block_format::dense) {
      throw protocol_error("a shard compressed block {} of its state", block.index);
    }
    const std::span values(reinterpret_cast<const float*>(block.bytes.data()),
                           block.bytes.size() / sizeof(float));
    file_->add(state_piece{part, block.index, values});
  }

  void on(const run_checkpoint& state) {
    if (!file_) return;
    if (const auto& kept = state.reached ? state.reached : state.best)
      file_->add_array(state_part::reached_model, *kept->model);
    file_->add(state);
    file_->publish();
    keep_checkpoints(folder_, {path_, std::exchange(newest_, path_)});
    answer("");
  }

  void answer(std::string error) {
    file_.reset();
    caf::anon_send(client_, checkpoint_written{stamp_, std::move(error)});
  }

  std::filesystem::path folder_;
  std::filesystem::path newest_;  ///< Of those that are whole.
  checkpoint_client client_;
  std::uint64_t stamp_ = 0;
  std::filesystem::path path_;
  std::optional<checkpoint_file> file_;
};

}  // namespace

checkpoint_writer_actor spawn_checkpoint_writer(caf::actor_system& system,
                                                const registry_ptr& registry,
                                                const training_job& job, checkpoint_client client) {
  const auto gauge = registry->add_actor("archivist");  // Its role in released inspection reports.
  gauge->show("", "a checkpoint");
  const auto writer = std::make_shared<checkpoint_writer>(job, std::move(client));
  return spawn_on_thread(system, [=](checkpoint_writer_actor::pointer self) {
    return gauged<write_checkpoint, run_checkpoint>(self, gauge,
                                                    [writer](auto& task) { writer->handle(task); });
  });
}

}  // namespace covey
