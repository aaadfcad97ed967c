#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <vector>

#include "core/error.hpp"
#include "core/pipeline/reorder_buffer.hpp"

namespace covey {

/// Turns requests into a pipeline's items, and returns each result to its caller. Results arrive in
/// the order of the items, so the oldest request is answered first. Any thread may call it.
class request_queue : public item_source {
public:
  /// Blocks. Throws `input_error` if the model refuses the inputs, and `runtime_error` after
  /// `close`.
  std::vector<tensor_value> ask(std::vector<tensor_value> inputs) {
    std::unique_lock lock(mutex_);
    if (closed_) throw std::runtime_error("the pipeline has stopped");
    unread_.push_back({std::move(inputs)});
    auto answered = waiting_.emplace_back().get_future();
    lock.unlock();
    changed_.notify_one();
    auto result = answered.get();
    if (!result.facts.error.empty()) throw input_error("{}", result.facts.error);
    return std::move(result.outputs);
  }

  void answer(item_result result) {
    const std::scoped_lock lock(mutex_);
    if (waiting_.empty()) return;
    waiting_.front().set_value(std::move(result));
    waiting_.pop_front();
  }

  std::optional<input_item> next() override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || !unread_.empty(); });
    if (closed_) return std::nullopt;
    auto item = std::move(unread_.front());
    unread_.pop_front();
    return item;
  }

  void close() override {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    for (auto& caller : waiting_) {
      caller.set_exception(std::make_exception_ptr(std::runtime_error("the pipeline has stopped")));
    }
    waiting_.clear();
    changed_.notify_all();
  }

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool closed_ = false;
  std::deque<input_item> unread_;
  std::deque<std::promise<item_result>> waiting_;
};

}  // namespace covey
