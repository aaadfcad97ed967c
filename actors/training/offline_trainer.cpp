#include "actors/training/offline_trainer.hpp"

#include <fmt/core.h>

#include <utility>

namespace covey {

void offline_trainer::keep(const worker_assignment& task, introduction said,
                           std::unique_ptr<trainer> loop) {
  const std::scoped_lock lock(mutex_);
  task_ = task;
  said_ = std::move(said);
  said_.ready.restored = said_.ready.trained_offline = true;
  loop_ = std::move(loop);
  const auto limit = task.settings.offline;
  say_(fmt::format("Training on without the coordinator, for {:g} s at most.", limit.count()));
  thread_ = std::jthread([this, deadline = now() + limit](const std::stop_token& stop) {
    try {
      loop_->train_offline([&] { return stop.stop_requested() || now() > deadline; });
      if (!stop.stop_requested()) say_("Training has paused, and is merged if the run is resumed.");
    } catch (const std::exception&) {
      error_ = std::current_exception();
    }
  });
}

std::optional<offline_trainer::introduction> offline_trainer::introduction_for(
    const worker_assignment& task) {
  {
    const std::scoped_lock lock(mutex_);
    if (!loop_) return std::nullopt;
    auto optimizer = task.settings.optimizer;
    optimizer.total_steps = task_.settings.optimizer.total_steps;
    if (task.run == task_.run && task.rank == task_.rank &&
        task.settings.batch == task_.settings.batch && optimizer == task_.settings.optimizer) {
      return said_;
    }
  }
  drop();
  say_(
      "warning: what was trained without the coordinator is dropped, since the run, this node's "
      "place, the batch or the optimiser has changed");
  return std::nullopt;
}

std::unique_ptr<trainer> offline_trainer::take() {
  const std::scoped_lock lock(mutex_);
  thread_ = {};
  auto loop = std::move(loop_);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  return loop;
}

void offline_trainer::drop() {
  const std::scoped_lock lock(mutex_);
  thread_ = {};
  loop_.reset();
  error_ = nullptr;
}

}  // namespace covey
