#include "core/sync/worker/session_inbox.hpp"

#include <utility>

namespace covey {

void session_inbox::put(const session_request& request) {
  {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
    has_requests_ = true;
  }
  changed_.notify_one();
}

void session_inbox::put(const verdict& latest) {
  {
    const std::scoped_lock lock(mutex_);
    verdict_ = latest;
  }
  changed_.notify_one();
}

void session_inbox::put(model_blocks run) {
  {
    const std::scoped_lock lock(mutex_);
    for (auto& block : run.blocks)
      blocks_.emplace(std::pair(run.round, block.index), std::move(block));
  }
  changed_.notify_one();
}

void session_inbox::put(schedule_change change) {
  const std::scoped_lock lock(mutex_);
  schedule_ = std::move(change);
}

void session_inbox::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  changed_.notify_one();
}

template <class Ready>
std::unique_lock<std::mutex> session_inbox::wait_until(Ready ready) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || ready(); });
  if (closed_) throw step_interrupted();
  return lock;
}

void session_inbox::wait_until_closed() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_.load(); });
}

session_request session_inbox::wait_for_request() {
  const auto lock = wait_until([&] { return !requests_.empty(); });
  auto request = std::move(requests_.front());
  requests_.pop_front();
  has_requests_ = !requests_.empty();
  return request;
}

verdict session_inbox::wait_for_verdict(round_id round, std::uint64_t step) {
  const auto latest = [&] { return verdict_.round == round ? verdict_ : verdict{round}; };
  const auto lock =
      wait_until([&] { return has_requests_ || latest().synchronise || latest().step >= step; });
  throw_if_interrupted();
  return latest();
}

packed_block session_inbox::wait_for_block(std::uint64_t round, std::uint32_t index) {
  const auto lock = wait_until([&] { return blocks_.contains({round, index}); });
  return std::move(blocks_.extract({round, index}).mapped());
}

std::optional<schedule_change> session_inbox::take_schedule() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(schedule_, std::nullopt);
}

void session_inbox::throw_if_interrupted() const {
  if (closed_ || has_requests_) throw step_interrupted();
}

}  // namespace covey
