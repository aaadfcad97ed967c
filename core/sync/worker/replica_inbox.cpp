#include "core/sync/worker/replica_inbox.hpp"

#include <utility>

namespace covey {

void replica_inbox::put(const replica_order& order) {
  {
    const std::scoped_lock lock(mutex_);
    orders_.push_back(order);
    has_orders_ = true;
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

void replica_inbox::put(model_blocks run) {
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
  if (closed_) throw run_stopped();
  return lock;
}

void replica_inbox::wait_until_closed() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return closed_.load(); });
}

replica_order replica_inbox::wait_for_order() {
  const auto lock = wait_until([&] { return !orders_.empty(); });
  auto order = std::move(orders_.front());
  orders_.pop_front();
  has_orders_ = !orders_.empty();
  return order;
}

verdict replica_inbox::wait_for_verdict(round_id round, std::uint64_t step) {
  const auto latest = [&] { return verdict_.round == round ? verdict_ : verdict{round}; };
  const auto lock =
      wait_until([&] { return has_orders_ || latest().synchronise || latest().step >= step; });
  throw_if_overtaken();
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

void replica_inbox::throw_if_overtaken() const {
  if (closed_) throw run_stopped();
  if (has_orders_) throw round_superseded();
}

}  // namespace covey
