#include "core/sync/worker/replica_inbox.hpp"

#include <utility>

namespace covey {

void replica_inbox::put(const round_plan& plan) {
  {
    const std::scoped_lock lock(mutex_);
    plans_.push_back(plan);
  }
  changed_.notify_one();
}

void replica_inbox::put(const verdict& ruling) {
  {
    const std::scoped_lock lock(mutex_);
    verdict_ = ruling;
  }
  changed_.notify_one();
}

void replica_inbox::put(model_run run) {
  {
    const std::scoped_lock lock(mutex_);
    for (auto& block : run.blocks)
      blocks_.emplace(std::pair(run.round, block.index), std::move(block));
  }
  changed_.notify_one();
}

void replica_inbox::put(schedule_change change) {
  const std::scoped_lock lock(mutex_);
  schedule_ = std::move(change);
}

void replica_inbox::close() {
  {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
  }
  changed_.notify_one();
}

template <class Ready>
std::unique_lock<std::mutex> replica_inbox::wait_until(Ready ready) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_ || ready(); });
  throw_if_closed();
  return lock;
}

round_plan replica_inbox::wait_for_plan() {
  const auto lock = wait_until([&] { return !plans_.empty(); });
  const auto plan = plans_.front();
  plans_.pop_front();
  return plan;
}

verdict replica_inbox::wait_for_verdict(round_id round, std::uint64_t step) {
  const auto latest = [&] { return verdict_.round == round ? verdict_ : verdict{round}; };
  const auto lock = wait_until([&] { return latest().synchronise || latest().step >= step; });
  return latest();
}

packed_block replica_inbox::wait_for_block(std::uint64_t round, std::uint32_t index) {
  const auto lock = wait_until([&] { return blocks_.contains({round, index}); });
  return std::move(blocks_.extract({round, index}).mapped());
}

std::optional<schedule_change> replica_inbox::take_schedule() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(schedule_, std::nullopt);
}

void replica_inbox::throw_if_closed() const {
  if (closed_) throw run_stopped();
}

}  // namespace covey
