#include "core/generate/sequence.hpp"

#include <utility>

namespace covey {

void sequence::add(sequence_event event) {
  {
    const std::scoped_lock lock(mutex_);
    events_.push_back(std::move(event));
  }
  changed_.notify_one();
}

std::optional<sequence_event> sequence::next(seconds patience) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, patience, [&] { return !events_.empty(); })) return std::nullopt;
  auto event = std::move(events_.front());
  events_.pop_front();
  return event;
}

std::shared_ptr<sequence> sequence_queue::submit(sequence_request request) {
  auto made = std::make_shared<sequence>(std::move(request));
  const std::scoped_lock lock(mutex_);
  closed_ ? made->fail(*closed_) : waiting_.push_back(made);
  if (wake_) wake_();
  return made;
}

void sequence_queue::listen(std::function<void()> wake) {
  const std::scoped_lock lock(mutex_);
  wake_ = std::move(wake);
}

std::vector<std::shared_ptr<sequence>> sequence_queue::take() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(waiting_, {});
}

std::optional<failure> sequence_queue::closed() {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

void sequence_queue::close(const failure& cause) {
  const std::scoped_lock lock(mutex_);
  closed_ = closed_.value_or(cause);
  wake_ = nullptr;
  for (const auto& each : std::exchange(waiting_, {})) each->fail(cause);
}

}  // namespace covey
