#include "core/pipeline/feeder.hpp"

#include <utility>

#include "core/error.hpp"

namespace covey {

feeder::feeder(hooks to)
    : hooks_(std::move(to)), thread_([this] {
        input_end end;
        try {
          const auto source = hooks_.open();
          {
            const std::scoped_lock lock(mutex_);
            source_ = source;
          }
          read_all(*source);
        } catch (const std::exception& error) {
          end.error = error.what();
        }
        end.items = read_;
        hooks_.ended(std::move(end));
      }) {}

feeder::~feeder() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  if (source_) source_->close();
  changed_.notify_one();
}

void feeder::follow(const station_order& order, tensor_sender send) {
  const std::scoped_lock lock(mutex_);
  order_ = order;
  send_ = std::move(send);
  admitted_.clear();
}

void feeder::admit(const admission& item) {
  const std::scoped_lock lock(mutex_);
  if (item.generation != order_.generation) return;
  if (item.lane >= order_.lanes.size()) {
    throw protocol_error("item {} is for lane {}, but there are {} lanes", item.item, item.lane,
                         order_.lanes.size());
  }
  held_.erase(held_.begin(), held_.lower_bound(item.oldest));
  admitted_.push_back(item);
  send_admitted();
  changed_.notify_one();
}

void feeder::read_all(item_source& source) {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return closed_ || !admitted_.empty(); });
    if (closed_) return;
    lock.unlock();
    auto item = source.next();
    lock.lock();
    if (!item) return;
    held_[read_] = std::exchange(item->inputs, {});
    hooks_.noticed({read_++, std::move(*item)});
    send_admitted();
  }
}

void feeder::send_admitted() {
  for (; !admitted_.empty() && admitted_.front().item < read_; admitted_.pop_front()) {
    const auto [generation, item, lane, oldest] = admitted_.front();
    const auto held = held_.find(item);
    if (held == held_.end()) continue;
    const auto& routes = order_.lanes[lane];
    for (std::size_t at = 0; at < std::min(routes.size(), held->second.size()); ++at) {
      const labelled_tensor input{{generation, item, oldest, routes[at].tensor}, held->second[at]};
      for (const auto node : routes[at].nodes) send_(node, input);
    }
  }
}

}  // namespace covey
