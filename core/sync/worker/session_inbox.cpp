#include "core/sync/worker/session_inbox.hpp"

#include <utility>

namespace covey {

void session_inbox::put(const session_request& request) {
  {
    const std::scoped_lock lock(mutex_);
    requests_.push_back({request, now()});
    ++arrivals_;
    has_requests_ = true;
  }
  changed_.notify_one();
}

void session_inbox::put(const verdict& latest) {
  {
    const std::scoped_lock lock(mutex_);
    verdict_ = latest;
    ++arrivals_;
  }
  changed_.notify_one();
}

void session_inbox::put(model_blocks run) {
  {
    const std::scoped_lock lock(mutex_);
    const auto time = now();
    for (auto& block : run.blocks) {
      const std::pair key(run.round, block.index);
      blocks_.emplace(key, arrived<packed_block>{std::move(block), time});
    }
    ++arrivals_;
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
  const auto over = [&] { return closed_ || ready(); };
  if (!poll_) changed_.wait(lock, over);
  while (poll_ && !changed_.wait_for(lock, poll_interval_, over)) {
    lock.unlock();
    poll_();
    lock.lock();
  }
  if (closed_) throw step_interrupted();
  return lock;
}

bool session_inbox::wait_for(const std::function<bool()>& ready) try {
  wait_until(ready);
  return true;
} catch (const step_interrupted&) {
  return false;
}

void session_inbox::notify() {
  const std::scoped_lock lock(mutex_);
  changed_.notify_one();
}

void session_inbox::poll_while_waiting(std::function<void()> poll,
                                       std::chrono::milliseconds interval) {
  poll_ = std::move(poll);
  poll_interval_ = interval;
}

session_request session_inbox::peek_request() {
  const auto lock = wait_until([&] { return !requests_.empty(); });
  return requests_.front().content;
}

session_request session_inbox::wait_for_request() {
  const auto lock = wait_until([&] { return !requests_.empty(); });
  auto request = std::move(requests_.front().content);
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
  return std::move(blocks_.extract({round, index}).mapped().content);
}

std::optional<complete_request> session_inbox::take_complete_request(
    std::uint32_t blocks, std::optional<std::uint64_t> held) {
  if (!has_requests_) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  auto& [request, asked] = requests_.front();
  auto last = asked;
  const auto* plan = std::get_if<round_plan>(&request);
  if (plan != nullptr && plan->pull && plan->round.number > held) {
    // The last block comes last from its shard, so a download under way costs one look.
    for (auto index = blocks; index-- > 0;) {
      const auto found = blocks_.find({plan->round.number, index});
      if (found == blocks_.end()) return std::nullopt;
      last = std::max(last, found->second.time);
    }
  }
  complete_request whole{std::move(request), last - asked};
  requests_.pop_front();
  has_requests_ = !requests_.empty();
  return whole;
}

verdict session_inbox::latest_verdict() {
  const std::scoped_lock lock(mutex_);
  return verdict_;
}

std::optional<schedule_change> session_inbox::take_schedule() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(schedule_, std::nullopt);
}

void session_inbox::throw_if_interrupted() const {
  if (closed_ || has_requests_) throw step_interrupted();
}

}  // namespace covey
