#include "actors/training/checkpointer.hpp"

#include "core/sync/shard/shard_model.hpp"
#include "messages/checkpoint_file.hpp"

namespace covey {

checkpointer::checkpointer(const training_job& job, const agreed_model& model, roster& nodes,
                           const scorekeeper& scores, run_observer& observer,
                           archivist_actor archivist)
    : job_(job),
      model_(model),
      nodes_(nodes),
      scores_(scores),
      observer_(observer),
      archivist_(std::move(archivist)),
      keeper_(job.checkpoints.every,
              shard_parts(job.settings).size() * block_map(model.network().layout, 1).size(),
              job.settings.shards, job.resumed ? &job.resumed->manifest.committed : nullptr) {
  if (!job.resumed) return;
  kept_stamps_ = {job.resumed->manifest.stamp};
  newest_file_ = job.resumed->file;
}

save_request checkpointer::begin(const committed_model& committed, bool new_monitor) {
  stamp_ = random_stamp();
  step_ = committed.step;
  run_checkpoint manifest{.run = nodes_.run(),
                          .stamp = stamp_,
                          .identity = job_.checkpoints.identity,
                          .committed = committed,
                          .new_monitor = new_monitor,
                          .terms = model_.order.terms};
  const save_request order{stamp_, committed.syncs};
  for (const auto& worker : nodes_.workers()) {
    manifest.workers.push_back({worker.spec.name, worker.samples, worker.share, worker.training});
    if (worker.training) worker.connection.send(order);
  }
  keeper_.begin(std::move(manifest), scores_);
  caf::anon_send(archivist_,
                 archive_task{new_archive{stamp_, checkpoint_path(job_.checkpoints.folder, step_),
                                          newest_file_}});
  return order;
}

void checkpointer::on(std::uint32_t shard, state_blocks run) {
  if (!keeper_.awaits(run.stamp)) return;
  keeper_.on_blocks(shard, run);
  caf::anon_send(archivist_, archive_task{std::move(run)});
}

void checkpointer::on(seat& worker, const state_saved& answer) {
  if (!keeper_.awaits(answer.stamp)) return;
  // A checkpoint without this state must not push out whole ones merely since our own disk is
  // full. Another machine's disk, though, must not stop all checkpoints for good.
  if (!answer.error.empty() && worker.local) return give_up(answer.error);
  if (!answer.error.empty() && !std::exchange(worker.warned, true)) {
    observer_.noted(fmt::format("warning: worker \"{}\" would resume as a new one: {}",
                                worker.spec.name, answer.error));
  }
  keeper_.on_worker(worker.index, answer.error.empty());
}

void checkpointer::advance() {
  if (auto manifest = keeper_.seal(scores_)) {
    caf::anon_send(archivist_, archive_task{std::move(*manifest)});
  }
}

void checkpointer::on(const archived& answer) {
  if (!keeper_.awaits(answer.stamp)) return;
  if (!answer.error.empty()) return give_up(answer.error);
  if (kept_stamps_.size() > 1) kept_stamps_.erase(kept_stamps_.begin());
  kept_stamps_.push_back(stamp_);
  newest_file_ = checkpoint_path(job_.checkpoints.folder, step_);
  close();
  observer_.checkpointed(step_);
}

void checkpointer::give_up(const std::string& reason) {
  caf::anon_send(archivist_, archive_task{drop_archive{}});
  close();
  observer_.noted(fmt::format("warning: no checkpoint at step {}: {}", step_, reason));
}

void checkpointer::close() {
  keeper_.close();
  // A resumed run knows the stamp of only one of the two checkpoints that it found.
  if (job_.resumed && kept_stamps_.size() < 2) return;
  for (const auto& worker : nodes_.workers()) {
    if (worker.training) worker.connection.send(retained_checkpoints{kept_stamps_});
  }
}

void checkpointer::restore(const std::function<void(std::uint32_t, state_blocks)>& send) const {
  if (!job_.resumed) return;
  const block_map blocks(model_.network().layout, job_.settings.shards);
  read_checkpoint(job_.resumed->file, [&](const state_piece& piece) {
    if (piece.part == state_part::reached_model) return;
    send(blocks.at(piece.index).shard,
         {job_.resumed->manifest.stamp, piece.part, {pack_dense(piece.index, piece.values)}});
  });
}

}  // namespace covey
