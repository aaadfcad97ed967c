#include "core/pipeline/feeder.hpp"

#include <utility>

#include "core/error.hpp"
#include "core/pipeline/bundle.hpp"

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
        {
          const std::scoped_lock lock(mutex_);
          ended_ = true;
          send_admitted();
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
    unnoticed_.push_back({read_++, std::move(*item)});
    send_admitted();
  }
}

void feeder::send_admitted() {
  const auto is_due = [&] {
    return !admitted_.empty() &&
           admitted_.front().item + (ended_ ? 0 : admitted_.front().more) < read_;
  };
  if (!unnoticed_.empty() && (ended_ || admitted_.empty() || is_due()))
    hooks_.noticed(std::exchange(unnoticed_, {}));
  for (; is_due(); admitted_.pop_front()) {
    const auto& routes = order_.lanes[admitted_.front().lane];
    for (std::size_t input = 0; input < routes.size(); ++input)
      send(admitted_.front(), input, routes[input]);
  }
}

void feeder::send(const admission& admitted, std::size_t input, const route& to) const {
  bundle items;
  for (auto held = held_.lower_bound(admitted.item);
       held != held_.upper_bound(admitted.item + admitted.more); ++held) {
    if (input < held->second.size()) items[held->first] = held->second[input];
  }
  if (items.empty()) return;
  const labelled_tensor tensor{{admitted.generation, admitted.item, admitted.oldest, to.tensor},
                               order_.bundles ? pack_bundle(items) : items.begin()->second};
  for (const auto node : to.nodes) send_(node, tensor);
}

}  // namespace covey
