#include "apps/pipeline/request_queue.hpp"

#include "core/error.hpp"

namespace covey {

std::vector<tensor_value> request_queue::ask(std::vector<tensor_value> inputs) {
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

void request_queue::answer(item_result result) {
  const std::scoped_lock lock(mutex_);
  if (waiting_.empty()) return;
  waiting_.front().set_value(std::move(result));
  waiting_.pop_front();
}

std::optional<input_item> request_queue::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || !unread_.empty(); });
  if (closed_) return std::nullopt;
  auto item = std::move(unread_.front());
  unread_.pop_front();
  return item;
}

void request_queue::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for (auto& caller : waiting_) {
    caller.set_exception(std::make_exception_ptr(std::runtime_error("the pipeline has stopped")));
  }
  waiting_.clear();
  changed_.notify_all();
}

}  // namespace covey
