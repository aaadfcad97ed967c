#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "core/train/setup.hpp"
#include "core/train/trainer.hpp"
#include "messages/cluster.hpp"

namespace covey {

/// Holds a native worker's trainer from one connection to the next, and keeps it training
/// meanwhile. Any thread may call it.
class offline_trainer {
public:
  /// `say` is told what happens to the work, and must not call this.
  explicit offline_trainer(std::function<void(const std::string&)> say) : say_(std::move(say)) {}

  /// What a worker tells a coordinator before it trains.
  struct introduction {
    data_report data;
    model_manifest manifest;
    worker_ready ready;
  };

  /// Trains on for as long as the task's settings say, and then only holds the trainer.
  void keep(const worker_assignment& task, introduction said, std::unique_ptr<trainer> loop);

  /// Unset unless it holds a trainer for that place in that run. It drops any other.
  std::optional<introduction> introduction_for(const worker_assignment& task);

  /// Ends the training after the step under way. Throws what that has thrown, if anything.
  std::unique_ptr<trainer> take();

  void drop();

private:
  std::function<void(const std::string&)> say_;
  std::mutex mutex_;
  worker_assignment task_;
  introduction said_;
  std::unique_ptr<trainer> loop_;
  std::exception_ptr error_;
  std::jthread thread_;
};

}  // namespace covey
