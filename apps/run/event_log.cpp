#include "apps/run/event_log.hpp"

#include <utility>

#include "apps/terminal.hpp"

namespace covey {

bool event_log::open(const std::function<bool(const json&)>& keep) {
  history_.rewind();
  limiters_.clear();
  skipped_score_ = nullptr;
  tensorboard_.emplace(folder_.path());
  bool begun = false;
  folder_.filter_log([&](const json& event) {
    begun = true;
    if (!keep(event)) return false;
    within_rate_limit(event);  // Counts it towards the limit.
    history_.add(event);
    tensorboard_->add(event);
    return true;
  });
  return begun;
}

void event_log::log(const json& event) {
  history_.add(event);
  if (is_verbose()) say(json_text(event));
  const bool allowed = within_rate_limit(event);
  if (event.at("event") == "evaluation") skipped_score_ = allowed ? json() : event;
  if (allowed) write(event);
}

void event_log::close() {
  if (!skipped_score_.is_null()) write(std::exchange(skipped_score_, {}));
}

bool event_log::within_rate_limit(const json& event) {
  constexpr std::uint64_t free_events = 1000;
  constexpr std::uint64_t free_plans = 25;  // For each worker.
  const auto kind = event.value("event", "");
  if (kind != "sync" && kind != "evaluation" && kind != "checkpoint" && kind != "plan") return true;
  const auto [limiter, is_new] = limiters_.try_emplace(kind + event.value("worker", ""),
                                                       kind == "plan" ? free_plans : free_events);
  return limiter->second.allows(event.value("step", std::uint64_t{0}));
}

void event_log::write(const json& event) {
  folder_.log(event);
  if (tensorboard_) tensorboard_->add(event);
}

}  // namespace covey
