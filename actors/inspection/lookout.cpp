#include "actors/inspection/lookout.hpp"

namespace covey {

cluster_report lookout::inspect() {
  constexpr seconds fresh_for{0.5};
  std::unique_lock lock(mutex_);
  if (const auto asked = now(); ask_ && asked > published_ + fresh_for) {
    ask_();
    changed_.wait(lock, [&] { return !ask_ || published_ >= asked; });
  }
  return report_;
}

cluster_report lookout::last_report() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !ask_; });
  return report_;
}

void lookout::attach(std::function<void()> ask) {
  const std::scoped_lock lock(mutex_);
  ask_ = std::move(ask);
}

void lookout::publish(cluster_report report) {
  const std::scoped_lock lock(mutex_);
  report_ = std::move(report);
  published_ = now();
  changed_.notify_all();
}

void lookout::detach(cluster_report report) {
  publish(std::move(report));
  const std::scoped_lock lock(mutex_);
  ask_ = nullptr;
  changed_.notify_all();
}

}  // namespace covey
