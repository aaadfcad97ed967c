#include "actors/inspection/inspection_client.hpp"

namespace covey {

cluster_report inspection_client::inspect() {
  constexpr seconds fresh_for{0.5};
  std::unique_lock lock(mutex_);
  if (const auto asked = now(); ask_ && asked > published_ + fresh_for) {
    ask_();
    changed_.wait(lock, [&] { return !ask_ || published_ >= asked; });
  }
  return report_;
}

cluster_report inspection_client::last_report() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !ask_; });
  return report_;
}

void inspection_client::attach(std::function<void()> ask) {
  const std::scoped_lock lock(mutex_);
  ask_ = std::move(ask);
}

void inspection_client::publish(cluster_report report) {
  const std::scoped_lock lock(mutex_);
  report_ = std::move(report);
  published_ = now();
  changed_.notify_all();
}

void inspection_client::detach(cluster_report report) {
  publish(std::move(report));
  const std::scoped_lock lock(mutex_);
  ask_ = nullptr;
  changed_.notify_all();
}

}  // namespace covey
